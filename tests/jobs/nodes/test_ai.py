import threading

import pytest

from jobs.deliveries import asking
from jobs.deliveries.connections import change_connection
from jobs.runs import apply
from models.errors import Refused
from models.findings import Finding
from tests.factories import all_of, entries_of, make_findings
from tests.graphs import graph, make_rule, manual, node, run_graph, run_rule, tag, trace_of

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(asking, "RETRY_SECONDS", (0, 0))


def ask(**config):
    return node(
        "ai.ask", **{"connection": "ai", "question": "Is it real?", "answers": ["real", "noise"]} | config
    )


def downgrade_noise(**config):
    lower = node("finding.set_severity", severity="Low")
    return graph([manual(), ask(**config), lower], "start>ask", "ask.noise>set_severity")


def test_it_routes_by_answer_from_run_now_on_a_disabled_rule(owner, model):
    _, noise = make_findings([{"file_path": "src/a.py"}, {"file_path": "tests/a.py"}])
    run = run_graph(owner, downgrade_noise(), enabled=False)
    assert trace_of(run)["ask"].items_out == {"real": 1, "noise": 1, "unanswered": 0}
    assert [finding.severity for finding in all_of(Finding)] == ["Medium", "Low"]
    assert entries_of(noise)[-1].detail == {
        "ai": {"model": "small", "answer": "noise", "reason": "It looks noise."}
    }


@pytest.mark.settings(chunk_size=2)
def test_no_question_is_paid_for_twice(owner, model):
    make_findings(5, title="Alike", file_path="tests/a.py")
    rule = make_rule(owner, downgrade_noise())
    summaries = [trace_of(run_rule(owner, rule))["ask"].summary for _ in range(2)]
    assert summaries == [{"asked": 1, "remembered": 4}, {"asked": 0, "remembered": 5}]
    change_connection(None, "ai", {"model": "other"})
    assert "model_not_found" in run_rule(owner, rule).private_error


@pytest.mark.settings(chunk_size=2)
def test_items_past_max_calls_are_unanswered_and_the_next_run_carries_on(owner, model):
    make_findings(5)
    rule = make_rule(owner, downgrade_noise(max_calls=3))
    first, second = (trace_of(run_rule(owner, rule))["ask"] for _ in range(2))
    assert (first.items_out["unanswered"], first.summary["not_asked"]) == (2, 2)
    assert (second.items_out["real"], len(model.requests)) == (5, 5)


def test_planning_again_does_not_renew_max_calls(owner, model, monkeypatch):
    monkeypatch.setattr(apply, "_is_current", lambda run, plan: False)
    make_findings(5)
    run = run_graph(owner, downgrade_noise(max_calls=2))
    assert (run.status, trace_of(run)["ask"].items_out["real"], len(model.requests)) == ("success", 2, 2)


@pytest.mark.settings(chunk_size=1)
def test_an_unusable_reply_is_asked_again_by_the_next_run_but_not_by_its_own(owner, model, monkeypatch):
    monkeypatch.setattr(apply, "_is_current", lambda run, plan: False)
    make_findings(2, title="Alike")
    rule, model.say = make_rule(owner, downgrade_noise()), lambda prompt: ""
    assert (trace_of(run_rule(owner, rule))["ask"].items_out["unanswered"], len(model.requests)) == (2, 1)
    model.say = lambda prompt: "real"
    assert (trace_of(run_rule(owner, rule))["ask"].items_out["real"], len(model.requests)) == (2, 2)


@pytest.mark.settings(chunk_size=1)
def test_items_that_never_get_a_usable_reply_leave_calls_for_the_others(owner, model):
    make_findings([{"file_path": "odd.py"}] * 2 + [{}] * 2)
    model.say = lambda prompt: "" if "odd.py" in prompt else "real"
    rule = make_rule(owner, downgrade_noise(max_calls=2))
    assert [trace_of(run_rule(owner, rule))["ask"].items_out["real"] for _ in range(3)] == [0, 1, 2]


def test_an_endpoint_that_stays_down_fails_the_run_and_keeps_what_was_paid_for(owner, model):
    change_connection(None, "ai", {"parallel": 1})
    make_findings(3, file_path="tests/a.py")
    model.script += [(429, ""), None, *[(500, f"bad key {model.token}")] * 3]
    rule = make_rule(owner, downgrade_noise())
    run = run_rule(owner, rule)
    assert run.status == "error" and '"ai" did not answer' in run.error
    assert "500. bad key [secret]" in run.private_error
    assert {finding.severity for finding in all_of(Finding)} == {"Medium"}
    assert trace_of(run_rule(owner, rule))["ask"].summary == {"asked": 2, "remembered": 1}


@pytest.mark.databases("sqlite")
class TestOnOneDatabase:
    def test_calls_go_several_at_a_time(self, owner, model):
        together = threading.Barrier(4, timeout=20)
        model.say = lambda prompt: str(together.wait()) and "real"
        make_findings(8)
        assert trace_of(run_graph(owner, downgrade_noise()))["ask"].items_out["real"] == 8

    def test_a_reply_that_fits_no_answer_is_unanswered(self, owner, model):
        model.say = lambda prompt: "Delete everything"
        make_findings(1)
        row = trace_of(run_graph(owner, downgrade_noise()))["ask"]
        assert (row.items_out["unanswered"], row.summary["fit_no_answer"]) == (1, 1)

    def test_a_free_reply_is_plain_text_and_no_template(self, owner, model):
        model.say = lambda prompt: "{{finding.title}}"
        make_findings(1)
        run_graph(owner, manual(), ask(answers=[]), tag("ai:{{ctx.ai_answer}}"))
        assert all_of(Finding)[0].tags == ("ai:{{finding.title}}",)

    def test_each_branch_reads_the_answer_of_its_own_step(self, owner, model):
        model.say = lambda prompt: "real" if "Is it real?" in prompt else "urgent"
        [finding_id] = make_findings(1)
        urgency = ask(question="Is it urgent?", answers=["urgent"]) | {"id": "urgency"}
        nodes = [manual(), ask(), urgency, tag("a:{{ctx.ai_answer}}", "a"), tag("b:{{ctx.ai_answer}}", "b")]
        run_graph(owner, graph(nodes, "start>ask", "start>urgency", "ask.real>a", "urgency.urgent>b"))
        assert all_of(Finding)[0].tags == ("a:real", "b:urgent")
        assert [entry.detail["ai"]["answer"] for entry in entries_of(finding_id)[1:]] == ["real", "urgent"]

    def test_an_item_that_also_goes_around_the_step_keeps_its_answer(self, owner, model):
        make_findings(1)
        nodes = [manual(), ask(), tag("{{ctx.ai_answer}}")]
        run_graph(owner, graph(nodes, "start>add_tags", "start>ask", "ask.real>add_tags"))
        assert all_of(Finding)[0].tags == ("real",)

    def test_a_server_with_one_model_is_asked_without_a_name(self, owner, model):
        change_connection(None, "ai", {"model": ""})
        [finding_id] = make_findings(1, file_path="tests/a.py")
        run_graph(owner, downgrade_noise())
        assert "model" not in model.requests[0].json
        assert entries_of(finding_id)[-1].detail["ai"]["model"] == f"The model at {model.url}/v1"

    @pytest.mark.parametrize("answers", [["yes", "Yes"], ["Unanswered"]])
    def test_answers_must_differ(self, owner, model, answers):
        with pytest.raises(Refused, match="must differ"):
            make_rule(owner, manual(), ask(answers=answers))
