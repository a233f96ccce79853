"""Save, Preview, Run Now, and the rule's two switches."""

from collections.abc import Callable
from typing import Any

import msgspec

from jobs.engine.graph import InvalidGraph
from jobs.nodes import NODES
from jobs.nodes.event_triggers import ALL_EXISTING
from jobs.rules.save import create_rule, fields_of, update_rule
from jobs.runs import inquiries
from jobs.runs.preview import preview, preview_everything
from jobs.runs.start import apply_to_all_existing, run_now
from models.errors import Refused
from models.rules import Rule
from webapp.editor.desk import Action, Desk, Draft
from webapp.editor.problems import plainly

Handler = Callable[[Desk, Action], None]


def _saved(desk: Desk, **switches: Any) -> Rule:
    if desk.rule is None:
        rule = create_rule(desk.user, desk.fields | {"mode": desk.mode} | switches)
    else:
        rule = update_rule(desk.user, desk.rule.id, desk.fields | switches, desk.view.version or 0)
    desk.take_saved(rule)
    return rule


def _save(desk: Desk, action: Action) -> None:
    _saved(desk)


def _save_copy(desk: Desk, action: Action) -> None:
    desk.take_saved(create_rule(desk.user, desk.fields | {"name": f"{desk.draft.name[:190]} (copy)"}))
    desk.toast = "Saved as a new rule.", "success"


def _discard(desk: Desk, action: Action) -> None:
    if desk.rule:
        desk.take_saved(desk.rule)
        desk.forget_result()


def _switch(desk: Desk, action: Action) -> None:
    """Enabling or going live approves what is on the screen, so it saves. Switching off does not."""
    switch = {"mode": action.mode} if action.mode else {"enabled": bool(action.enabled)}
    if desk.rule is None and action.mode:
        desk.view.mode = action.mode
    elif action.approves:
        _saved(desk, **switch)
    elif desk.rule:
        started_from = None if desk.is_stale else Draft.of(fields_of(desk.rule))
        rule = update_rule(desk.user, desk.rule.id, switch)
        if Draft.of(fields_of(rule)) == started_from:
            desk.view.version = rule.version


def _run(desk: Desk, action: Action) -> None:
    start = apply_to_all_existing if action.all_existing else run_now
    run_id = start(desk.user, _saved(desk).id)
    desk.forget_result()
    desk.view.run_id, desk.view.panel = run_id, "result"


def _preview(desk: Desk, action: Action) -> None:
    view, limit = desk.view, action.limit or desk.view.limit
    previewed = preview(desk.user, desk.draft.graph, view.rule_id, desk.draft.name, _input(desk), limit)
    view.limit = limit
    desk.forget_result()
    desk.previewed, view.preview, view.panel = previewed, inquiries.keep(desk.user, previewed), "result"


def _preview_everything(desk: Desk, action: Action) -> None:
    view, given = desk.view, ALL_EXISTING if action.all_existing else _input(desk)
    token = preview_everything(desk.user, desk.draft.graph, view.rule_id, desk.draft.name, given)
    desk.forget_result()
    view.preview, view.panel = token, "result"


def _input(desk: Desk) -> dict[str, Any]:
    if not desk.view.payload.strip() or not getattr(desk.trigger_type, "gives_entries", False):
        return {}
    try:
        return {"payload": msgspec.json.decode(desk.view.payload)}
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refused(f"The pasted payload cannot be read: {error}.") from None


def _pointing_at_the_cause(handle: Handler, not_done: str) -> Handler:
    """A refusal opens the node or the setting that is to blame."""

    def guarded(desk: Desk, action: Action) -> None:
        try:
            handle(desk, action)
        except InvalidGraph as invalid:
            node_id, cause = invalid.problems[0]
            if node_id in desk.sketch.nodes:
                desk.show(node_id, "#panel [aria-invalid]")
                cause = plainly(NODES.get(desk.sketch.node(node_id)["type"]), cause)
            desk.toast = f"{not_done} {cause}", "error"
        except Refused as refusal:
            if refusal.field in desk.fields:
                desk.view.panel, desk.focus = "rule", "#panel [aria-invalid]"
            desk.toast = f"{not_done} {refusal.message}", "error"

    return guarded


ACTIONS: dict[str, Handler] = {
    "save": _pointing_at_the_cause(_save, "Not saved."),
    "save_copy": _pointing_at_the_cause(_save_copy, "Not saved."),
    "switch": _pointing_at_the_cause(_switch, "Nothing was changed."),
    "run": _pointing_at_the_cause(_run, "Not run."),
    "preview": _pointing_at_the_cause(_preview, "No preview."),
    "preview_everything": _pointing_at_the_cause(_preview_everything, "No preview."),
    "discard": _discard,
}
