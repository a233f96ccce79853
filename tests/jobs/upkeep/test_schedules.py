from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from jobs.rules.save import update_rule
from jobs.runs.claim import claim
from jobs.upkeep.schedules import start_due_rules
from models.alerts import Alert
from models.database import write
from models.findings import Finding
from models.rules import Rule, RuleVersion
from models.runs import Run, RunStatus, move_run
from tests.factories import all_of, fresh, make_admin, make_findings
from tests.graphs import make_rule, node, tag
from tests.support.importing import Api
from tests.support.pages import sign_in, text_of

START = datetime(2030, 1, 1, 5, 30, tzinfo=UTC)
AN_HOUR = timedelta(hours=1)


@pytest.fixture
def scheduled(app, time_machine):
    time_machine.move_to(START)
    owner = make_admin()

    def make(cron="0 * * * *", timezone="UTC"):
        schedule = {"cron": cron, "timezone": timezone}
        return make_rule(owner, node("trigger.schedule"), tag("swept"), schedule=schedule, enabled=True)

    return make


def test_a_scheduled_rule_sweeps_when_its_time_comes_and_not_before(scheduled, time_machine, drain):
    make_findings(1)
    scheduled()
    start_due_rules()
    assert all_of(Run) == []
    time_machine.shift(AN_HOUR / 2)
    start_due_rules()
    drain("runs")
    (run,) = all_of(Run)
    assert (run.trigger, run.status, run.triggered_by, run.depth) == ("schedule", "success", None, 0)
    assert all_of(Finding)[0].tags == ("swept",)


def test_a_tick_starts_one_run_however_many_clocks_see_it(app, scheduled, time_machine):
    scheduled()
    time_machine.shift(AN_HOUR)

    def tick(_):
        with app.app_context():
            start_due_rules()

    with ThreadPoolExecutor(6) as clocks:
        list(clocks.map(tick, range(6)))
    assert len(all_of(Run)) == 1


def test_downtime_is_caught_up_with_one_run(scheduled, time_machine, drain):
    rule = scheduled()
    time_machine.shift(timedelta(days=3))
    for _ in range(3):
        start_due_rules()
        drain("runs")
    assert len(all_of(Run)) == 1
    assert fresh(Rule, rule.id).next_run_at == datetime(2030, 1, 4, 6, tzinfo=UTC)


def test_ticks_do_not_pile_up_behind_a_slow_run(scheduled, time_machine):
    rule = scheduled()
    for _ in range(5):
        time_machine.shift(AN_HOUR)
        start_due_rules()
        claim(rule.id)
    assert [run.status for run in all_of(Run)] == ["running", "queued"]


def test_a_disabled_rule_has_no_ticks_and_does_not_catch_up_when_enabled(scheduled, time_machine):
    rule = scheduled()
    for enabled in (False, True):
        update_rule(rule.owner, rule.id, {"enabled": enabled})
        start_due_rules()
        time_machine.shift(5 * AN_HOUR)
    assert all_of(Run) == []


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("day_before", ["2030-03-30", "2030-10-26"])
@pytest.mark.parametrize("cron", ["30 2 * * *", "0 2 * * *", "0 3 * * *"])
def test_a_daily_schedule_fires_exactly_once_on_both_clock_change_days(
    scheduled, time_machine, day_before, cron
):
    zone = ZoneInfo("Europe/Paris")
    time_machine.move_to(datetime.fromisoformat(day_before).replace(tzinfo=zone).astimezone(UTC))
    scheduled(cron, zone.key)
    for _ in range(60 * 4):
        time_machine.shift(AN_HOUR / 4)
        start_due_rules()
        for run in all_of(Run, Run.status == "queued"):
            with write():
                move_run(run.id, RunStatus.QUEUED, RunStatus.SUCCESS)
    assert list(Counter(run.queued.astimezone(zone).date() for run in all_of(Run)).values()) == [1, 1, 1]


def store_zone(rule, zone):
    schedule = {"cron": "0 * * * *", "timezone": zone}
    with write() as session:
        session.execute(sa.update(Rule).where(Rule.id == rule.id).values(schedule=schedule))
        session.execute(sa.update(RuleVersion).filter_by(rule_id=rule.id).values(schedule=schedule))


def test_a_schedule_that_can_no_longer_be_read_fails_alone_and_resumes_by_itself(scheduled, time_machine):
    broken, sound = scheduled(), scheduled()
    store_zone(broken, "Europe/Atlantis")
    time_machine.shift(AN_HOUR)
    start_due_rules()
    start_due_rules()
    [failed] = all_of(Run, Run.rule_id == broken.id)
    assert failed.status == "error" and '"Europe/Atlantis" is not a time zone' in failed.error
    assert [alert.run_id for alert in all_of(Alert)] == [failed.id]
    assert [run.status for run in all_of(Run, Run.rule_id == sound.id)] == ["queued"]
    store_zone(broken, "UTC")
    time_machine.shift(AN_HOUR)
    start_due_rules()
    assert [run.status for run in all_of(Run, Run.rule_id == broken.id)] == ["error", "queued"]


def test_a_rule_whose_schedule_cannot_be_read_says_so_and_can_be_disabled(client, scheduled, time_machine):
    rule = scheduled()
    store_zone(rule, "Europe/Atlantis")
    time_machine.shift(AN_HOUR)
    start_due_rules()
    sign_in(client, rule.owner)
    for page in ("/", "/rules", f"/rules/{rule.id}", "/runs/1"):
        assert "is not a time zone" in text_of(client.get(page, follow_redirects=True)), page
    assert client.get(f"/rules/{rule.id}/versions").status_code == 200
    api, path = Api(client, rule.owner), f"rules_engine_v2/rules/{rule.id}/"
    assert api.get(f"{path}export/").json["schedule"]["timezone"] == "Europe/Atlantis"
    assert api.patch(path, enabled=False).json["enabled"] is False
    assert api.patch(path, enabled=True).status_code == 400
