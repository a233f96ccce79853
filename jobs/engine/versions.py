"""Orders component versions. A Finding does not name its ecosystem, so the spelling decides."""

import re
from typing import Any

from univers.versions import DebianVersion, MavenVersion, PypiVersion

# Starts with a number that stands alone, which leaves out names such as "latest" and most commit hashes.
_READABLE = re.compile(r"(\d{1,9}:)?\d{1,20}([a-z]{1,2}\d?|[._+~-][0-9a-z._+~-]{1,100})?", re.ASCII)
_EPOCH = re.compile(r"^\d+:")
_DISTRIBUTION = re.compile(r"[:~]|deb|ubuntu|dfsg|\.el\d|\.fc\d|amzn")
_PRE_RELEASE_WORD = re.compile(
    r"(?<![a-z])(pre|preview|dev|next|canary|nightly|experimental|unstable|insiders?|eap|candidate|ea)(?![a-z])"
)
# In OpenSSL's 1.1.1a the letter is a later patch, not an alpha.
_PATCH_LETTER = re.compile(r"\d[a-z]$")
# Go's name for a commit before the release: 1.2.3-0.20210101000000-abcdef123456.
_PSEUDO_VERSION = re.compile(r"-(?=(0\.)?\d{14}-)")
# Semantic versioning's lowest pre-release. From -1 on, the number is a package's revision.
_LOWEST_PRE_RELEASE = re.compile(r"^(\d+\.\d+\.\d+)-0$")


def _tidy(version: str) -> str:
    return version.strip().lower().removeprefix("v").removeprefix("go")


def is_readable(version: str) -> bool:
    return bool(_READABLE.fullmatch(_tidy(version)))


def compare_versions(left: str, right: str) -> int | None:
    """Negative where `left` is the lower; None where either cannot be read."""
    if not (is_readable(left) and is_readable(right)):
        return None
    try:
        first, second = _in_one_scheme([_tidy(left), _tidy(right)])
    except ValueError:
        return None
    return int(first > second) - int(first < second)


def _in_one_scheme(pair: list[str]) -> list[Any]:
    if any(map(_DISTRIBUTION.search, pair)):
        # A rule that says 2.30 means the upstream version, whatever epoch the distribution added.
        with_epochs = all(map(_EPOCH.match, pair))
        return [DebianVersion(version if with_epochs else _EPOCH.sub("", version)) for version in pair]
    pair = [_LOWEST_PRE_RELEASE.sub(r"\1-dev0", version.partition("+")[0]) for version in pair]
    if all(map(PypiVersion.is_valid, pair)) and not any(map(_PATCH_LETTER.search, pair)):
        return [PypiVersion(version) for version in pair]
    return [
        MavenVersion(_PSEUDO_VERSION.sub("-alpha-", _PRE_RELEASE_WORD.sub("alpha", version)))
        for version in pair
    ]
