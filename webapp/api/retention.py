"""The retention windows."""

from pydantic import BaseModel, ConfigDict, Field

from jobs.runs.retention.changing import FIELDS, change_windows
from jobs.runs.retention.windows import Windows, windows_in_force
from webapp.access import superuser_required, viewer
from webapp.api.base import endpoint


class RetentionReply(BaseModel):
    """In days; 0 keeps indefinitely."""

    run_days: int
    delivery_days: int


class RetentionPatch(BaseModel):
    """In days; 0 keeps indefinitely. A window that is left out stays as it is."""

    # Strict, since `true` would otherwise be a window of one day.
    model_config = ConfigDict(extra="forbid", strict=True)

    run_days: int = Field(default_factory=int)
    delivery_days: int = Field(default_factory=int)


@endpoint("GET", "/retention/", RetentionReply)
@superuser_required
def read_retention() -> dict[str, int]:
    """Read the retention windows"""
    return _reply(windows_in_force())


@endpoint("PATCH", "/retention/", RetentionReply)
@superuser_required
def change_retention(json: RetentionPatch) -> dict[str, int]:
    """Change a retention window

    A shorter window applies after seven days. One that a server's variable has set answers 409.
    """
    given = json.model_dump(exclude_unset=True)
    days = {name: given[field] for name, field in FIELDS.items() if field in given}
    return _reply(change_windows(viewer(), days))


def _reply(windows: Windows) -> dict[str, int]:
    return {FIELDS[name]: window.days for name, window in windows.by_name().items()}
