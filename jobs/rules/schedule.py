"""A rule's schedule: a cron expression in a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from models.times import utc_now


class StoredSchedule(BaseModel):
    """A cron expression in a time zone, as it was saved."""

    cron: str
    timezone: str = "UTC"


class Schedule(StoredSchedule):
    """A cron expression alone is taken to be in UTC."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _from_expression(cls, given: Any) -> Any:
        return {"cron": given} if isinstance(given, str) else given

    @field_validator("cron")
    @classmethod
    def _check_cron(cls, cron: str) -> str:
        try:
            next(CronSim(cron, utc_now()))
        except CronSimError as error:
            raise ValueError(f'"{cron}" is not a cron expression such as "0 6 * * 1-5" ({error})') from None
        except StopIteration:
            raise ValueError(f'"{cron}" never comes round') from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone such as Europe/Paris') from None
        return name

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        # In the hour that a clock change repeats, cronsim can give a time that has already passed.
        times = (
            time.astimezone(UTC) for time in CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone)))
        )
        return (time for time in times if time > moment)

    def describe(self) -> str:
        return f"{CronSim(self.cron, utc_now()).explain()} ({self.timezone})"


def schedule_problem(stored: Any) -> str | None:
    """What was valid when saved may not be now: an upgrade can drop a time zone, for one."""
    try:
        Schedule.model_validate(stored)
    except ValidationError as error:
        return f"The schedule cannot be read: {error.errors()[0]['msg'].removeprefix('Value error, ')}."
    return None


def describe_schedule(stored: Any) -> str:
    return schedule_problem(stored) or Schedule.model_validate(stored).describe()
