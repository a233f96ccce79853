"""Asks a model several questions at a time, and remembers each answer so that none is paid for twice."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import sqlalchemy as sa

from jobs.deliveries.channels.ai import Ai, Answer
from jobs.http import SendFailed
from models.columns import to_json
from models.connections import RememberedAnswer
from models.database import db, end_read, lock_name, write
from models.sql import count_up_to

RETRY_SECONDS = (1, 4, 15)
MAX_WAIT_SECONDS = 60


class Asker:
    def __init__(self, channel: Ai, answers: Sequence[str], max_calls: int, asked_by: str | None) -> None:
        self.channel = channel
        self._answers = answers
        self._asked_by = asked_by
        earlier = sa.select(RememberedAnswer.digest).where(RememberedAnswer.asked_by == asked_by)
        self._calls_left = max(max_calls - (count_up_to(earlier, None) if asked_by else 0), 0)
        # Half, so that items which never get a usable reply cannot starve those not yet asked about.
        self._retries_left = (self._calls_left + 1) // 2
        self._asked_digests: set[str] = set()
        self._threads = ThreadPoolExecutor(channel.settings.parallel, "model")
        self._stopping = threading.Event()

    def recall(self, prompts: Iterable[str]) -> tuple[dict[str, Answer], list[str]]:
        """What is remembered, and what to ask: new prompts, then those with an earlier unusable reply."""
        by_digest = {self._digest(prompt): prompt for prompt in prompts}
        remembered = sa.select(RememberedAnswer).where(RememberedAnswer.digest.in_(by_digest))
        rows = db.session.scalars(remembered).all()
        known = {by_digest[row.digest]: Answer(row.answer, row.reason) for row in rows}
        failed = [by_digest[row.digest] for row in rows if row.answer is None and not self._paid_for(row)]
        again = failed[: self._retries_left]
        self._retries_left -= len(again)
        return known, [prompt for prompt in by_digest.values() if prompt not in known] + again

    def ask(self, prompts: Sequence[str], beat: Callable[[], None]) -> dict[str, Answer]:
        """Asks the first prompts, as far as the allowance goes. Raises `SendFailed` for a dead endpoint."""
        asked = {self._threads.submit(self._call, prompt): prompt for prompt in prompts[: self._calls_left]}
        self._calls_left -= len(asked)
        self._asked_digests.update(map(self._digest, asked.values()))
        answers: dict[str, Answer] = {}
        waiting = set(asked)
        while waiting:
            end_read()
            done, waiting = wait(waiting, timeout=1, return_when=FIRST_COMPLETED)
            answered = ((asked[call], call.result()) for call in done if not call.exception())
            new = {prompt: answer for prompt, answer in answered if answer}
            self._remember(new)
            answers |= new
            beat()
        # Only now, so that the answers that were under way are kept.
        for call in asked:
            call.result()
        return answers

    def close(self) -> None:
        self._stopping.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.channel.client.close()

    def _paid_for(self, row: RememberedAnswer) -> bool:
        """Whether this run asked it. A preview has no name to store, but is planned only once."""
        return row.asked_by == self._asked_by if self._asked_by else row.digest in self._asked_digests

    def _call(self, prompt: str) -> Answer | None:
        """None once another call has failed for good."""
        pauses = iter(RETRY_SECONDS)
        while not self._stopping.is_set():
            try:
                return self.channel.ask(prompt, self._answers)
            except SendFailed as failure:
                pause = next(pauses, None)
                if failure.permanent or pause is None:
                    self._stopping.set()
                    raise
                self._stopping.wait(min(max(pause, failure.retry_after or 0), MAX_WAIT_SECONDS))
        return None

    def _remember(self, answers: Mapping[str, Answer]) -> None:
        if not answers:
            return
        with write() as session:
            lock_name("remembered answers")
            for prompt, said in answers.items():
                known = {"answer": said.answer, "reason": said.reason, "asked_by": self._asked_by}
                session.merge(RememberedAnswer(digest=self._digest(prompt), **known))

    def _digest(self, prompt: str) -> str:
        return hashlib.sha256(to_json([self.channel.model, self._answers, prompt]).encode()).hexdigest()
