"""The node that asks a language model about each item."""

from collections import ChainMap
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field, field_validator

from jobs.deliveries.asking import Asker
from jobs.deliveries.channels.ai import Ai, Answer
from jobs.deliveries.connections import open_channel, usable_connection
from jobs.deliveries.message import clip, printable
from jobs.engine.node import OUT, Outputs
from jobs.engine.paths import ContextField
from jobs.engine.placeholders import as_text
from jobs.engine.settings import NotBlank, PlainText, TemplateText, Widget
from jobs.engine.step import DETAIL, NodeError, Step
from jobs.http import SendFailed
from jobs.nodes.sending import ConnectedNode
from models.columns import Frozen
from models.fields import ASSET, FINDING, Item, Kind

UNANSWERED = "unanswered"
MAX_VALUE = 3000
# Nothing that triage goes on to change, or each edit would make a new question to pay for.
_SHOWN: dict[Kind, tuple[str, ...]] = {
    FINDING: (
        *("title", "scanner_severity", "vulnerability_ids", "component_name", "component_version"),
        *("file_path", "description"),
    ),
    ASSET: ("name", "description"),
}
_NOT_ASKED = Answer(None, "The model was not asked in this run.")


class _Answered(ChainMap[str, Any]):
    """An item with the answer that it left by, which an AI step on another branch cannot overwrite."""

    def __setitem__(self, key: str, value: Any) -> None:
        self.maps[1][key] = value


class Ask(ConnectedNode):
    """Asks a language model about each item. It sends the item's text to the connection's endpoint,
    in Simulate and Preview too. Answers are remembered, so nothing is paid for twice."""

    type = "ai.ask"
    label = "Ask AI"
    icon = "sparkles"
    channel = "ai"
    calls_out = True
    adds: ClassVar = {"ai_answer": ContextField("AI answer"), "ai_reason": ContextField("AI reason")}

    connection: Annotated[str, Widget("connection", of="ai")]
    question: Annotated[TemplateText, NotBlank]
    """The item's title, component, file and description are sent with it."""
    answers: list[Annotated[PlainText, Field(max_length=100)]] = Field([], max_length=20)
    """Each becomes an output. With none, the reply is free text in ctx.ai_answer."""
    max_calls: int = Field(200, ge=0, le=1_000_000, title="Most calls in a run")
    """Further items are unanswered, and the next run carries on. Remembered answers do not count."""

    @field_validator("answers", mode="before")
    @classmethod
    def _split(cls, answers: Any) -> Any:
        return answers.replace("\n", ",").split(",") if isinstance(answers, str) else answers

    @field_validator("answers")
    @classmethod
    def _distinct(cls, given: list[str]) -> list[str]:
        answers = list(filter(None, map(str.strip, given)))
        if len({UNANSWERED, *map(str.casefold, answers)}) <= len(answers):
            raise ValueError(f'they must differ from each other, and from "{UNANSWERED}"')
        return answers

    def outputs(self) -> tuple[str, ...]:
        return (*(self.answers or [OUT]), UNANSWERED)

    def describe(self) -> str:
        return self.question

    def reads(self, kind: Kind) -> tuple[str, ...]:
        return _SHOWN[kind]

    def run(self, items: list[Item], step: Step) -> Outputs:
        outputs: Outputs = {name: [] for name in self.outputs()}
        if not items:
            return outputs
        asker = step.keep("asker", lambda: self._asker(step))
        prompts = [self._prompt(item, step) for item in items]
        answers = self._answers(asker, prompts, step)
        for item, prompt in zip(items, prompts, strict=True):
            said = answers.get(prompt, _NOT_ASKED)
            shown = {"model": asker.channel.model, "answer": said.answer or UNANSWERED, "reason": said.reason}
            values = {"ctx.ai_answer": said.answer, "ctx.ai_reason": said.reason, DETAIL: Frozen(ai=shown)}
            # On the item too, for a node that it also reaches by an edge that goes around this one.
            item.update(values)
            if said.answer is None:
                step.count("not_asked" if said is _NOT_ASKED else "fit_no_answer")
            output = UNANSWERED if said.answer is None else said.answer if self.answers else OUT
            outputs[output].append(cast(Item, _Answered(values, item)))
        return outputs

    def _asker(self, step: Step) -> Asker:
        channel, context = open_channel(usable_connection(self.connection, [self.channel])), step.context
        assert isinstance(channel, Ai)
        asked_by = f"{context.run_id} {step.node.id}" if context.run_id else None
        return Asker(channel, self.answers, 0 if context.offline else self.max_calls, asked_by)

    def _answers(self, asker: Asker, prompts: list[str], step: Step) -> dict[str, Answer]:
        known, wanted = asker.recall(prompts)
        try:
            new = asker.ask(wanted, step.context.beat)
        except SendFailed as failure:
            cause = f'The model at "{self.connection}" did not answer.'
            raise NodeError(cause, private=f"{cause} {asker.channel.redact(failure.message, 300)}") from None
        answers = known | new
        step.count("asked", len(new))
        step.count("remembered", sum(prompt in answers for prompt in prompts) - len(new))
        return answers

    def _prompt(self, item: Item, step: Step) -> str:
        kind = step.context.kind
        if step.paths.has_items:
            shown = {kind.keys[key].label: item[key] for key in _SHOWN[kind]}
        else:
            shown = {"Webhook entry": item.get("webhook")}
        lines = (f"{label}: {_value(as_text(value))}" for label, value in shown.items() if value)
        return "\n".join([f"Question: {step.template(self.question).render(item, _value)}", "", *lines])


def _value(text: str) -> str:
    return clip(printable(text), MAX_VALUE)
