"""What templates are made of: filters, globals, and the macros of templates/components as `ui`."""

from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from flask import Flask
from flask_login import current_user
from jinja2 import Environment, FileSystemBytecodeCache
from jinja2.runtime import Macro

from models.follow_ups import follow_up_of, follow_ups
from webapp.runs import standing
from webapp.ui import formats, navigation, urls
from webapp.ui.controls import field_options
from webapp.ui.finding_text import finding_text
from webapp.ui.icons import icon
from webapp.ui.markdown import markdown


class Components:
    """Every macro in templates/components, so that a page needs no imports."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    @cached_property
    def _macros(self) -> dict[str, Macro]:
        files = self._environment.list_templates(filter_func=lambda name: name.startswith("components/"))
        modules = [vars(self._environment.get_template(file).module) for file in files]
        return {name: each for module in modules for name, each in module.items() if isinstance(each, Macro)}

    def __getattr__(self, name: str) -> Macro:
        if name.startswith("_") or name not in self._macros:
            raise AttributeError(name)
        return self._macros[name]


def init_templates(app: Flask) -> None:
    environment = app.jinja_env
    environment.filters.update(
        number=formats.number,
        count=formats.count,
        duration=formats.duration,
        day=formats.day,
        utc=formats.utc,
        words=formats.words,
        field_options=field_options,
        moment=datetime.fromisoformat,
        markdown=markdown,
        finding_text=finding_text,
        web_url=urls.web_url,
    )
    environment.globals.update(
        ui=Components(environment),
        icon=icon,
        standing=standing,
        follow_ups=follow_ups,
        follow_up_of=follow_up_of,
        current_user=current_user,
        navigation=navigation.sections,
        static_url=urls.static_url,
        url_with=urls.url_with,
    )


def load_templates(app: Flask, cache: Path) -> None:
    """Before a fork, or every thread of a busy new process would compile the same ones at once."""
    cache.mkdir(exist_ok=True)
    release = f"{version('triage')}-{version('jinja2')}"
    app.jinja_env.bytecode_cache = FileSystemBytecodeCache(str(cache), f"{release}-%s")
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
