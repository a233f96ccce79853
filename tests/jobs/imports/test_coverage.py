import io

import pytest

from models.findings import Finding
from tests.factories import make_admin
from tests.support import code_reports as code
from tests.support import package_reports as packages
from tests.support.importing import Api, changes, findings, imported
from tests.support.pages import sign_in, text_of
from tests.support.reports import as_bytes

pytestmark = pytest.mark.usefixtures("app")


def still_open(field="file_path"):
    return sorted(getattr(finding, field) for finding in findings(~Finding.is_mitigated))


def semgrep(*paths, rule="eval", **more):
    return {"results": [{"check_id": rule, "path": path} for path in paths], "errors": []} | more


def bandit(*paths, errors=()):
    results = [{"test_id": "B307", "filename": path} for path in paths]
    return {"generated_at": "2026-01-05", "results": results, "errors": list(errors)}


def checkov(*paths, errors=(), root=None):
    failed = [{"check_id": "CKV_1", "file_path": p, "file_abs_path": root and root + p} for p in paths]
    return {"results": {"failed_checks": failed, "parsing_errors": list(errors)}}


def at(path):
    return [{"physicalLocation": {"artifactLocation": {"uri": path}}}]


def sarif_run(*paths, tool="One", **invocation):
    results = [{"ruleId": "eval", "locations": at(path)} for path in paths]
    return {"tool": {"driver": {"name": tool}}, "results": results, "invocations": [invocation]}


def sarif(*runs):
    return {"version": "2.1.0", "runs": list(runs)}


def pip_audit(*names, skipped=()):
    audited = [{"name": name, "version": "1", "vulns": [{"id": "PYSEC-1"}]} for name in names]
    return {"dependencies": audited + [{"name": name, "skip_reason": "Not on PyPI"} for name in skipped]}


TIMEOUT = {"level": "warn", "type": "Timeout", "rule_id": "other", "path": "a.py"}
SKIPS = [
    {"path": "a.py", "reason": "exceeded_size_limit"},
    {"path": "b.py", "reason": "semgrepignore_patterns_match"},
]
NOTICES = [{"level": "error", "locations": at("a.py")}, {"level": "none", "locations": at("b.py")}]
SKIPPING_A_FILE = {
    "semgrep error": (semgrep, semgrep(errors=[TIMEOUT])),
    "semgrep skip": (semgrep, semgrep(paths={"skipped": SKIPS})),
    "bandit": (bandit, bandit(errors=[{"filename": "./a.py", "reason": "syntax error"}])),
    **{
        name: (lambda *paths: sarif(sarif_run(*paths)), sarif(sarif_run(**{name: NOTICES})))
        for name in ("toolExecutionNotifications", "toolConfigurationNotifications")
    },
}


@pytest.mark.parametrize("reimport", [True, False])
@pytest.mark.parametrize("case", SKIPPING_A_FILE)
def test_findings_in_a_skipped_file_stay_open_and_the_others_close(case, reimport):
    make, partial = SKIPPING_A_FILE[case]
    imported(make("a.py", "b.py"))
    assert changes(imported(partial, reimport=reimport, close_old_findings=True)) == {"closed": 1}
    assert still_open() == ["a.py"]


def test_a_finding_that_was_kept_open_closes_once_a_scan_covers_it():
    imported(semgrep("a.py"))
    assert changes(imported(semgrep(errors=[TIMEOUT]))) == {}
    assert changes(imported(semgrep())) == {"closed": 1}


def test_a_semgrep_rule_that_could_not_run_keeps_only_its_own_findings_open():
    imported(semgrep(results=semgrep("a.py", rule="broken")["results"] + semgrep("b.py")["results"]))
    error = {"level": "error", "type": "Rule parse error", "rule_id": "broken"}
    imported(semgrep(errors=[error], paths={"scanned": ["a.py", "b.py"]}))
    assert still_open() == ["a.py"]


def test_a_semgrep_error_that_names_no_place_closes_nothing_unless_it_is_a_warning():
    imported(semgrep("a.py", "b.py"))
    assert changes(imported(semgrep("a.py", errors=[{"level": "error"}]))) == {"untouched": 1}
    assert imported(semgrep("a.py", errors=[{"level": "warn"}])).closed == 1


def test_a_package_that_pip_audit_skipped_stays_open_and_the_others_close():
    imported(pip_audit("flask", "jinja2"))
    imported(pip_audit(skipped=["flask", "own-project"]))
    assert still_open("component_name") == ["flask"]


@pytest.mark.parametrize("error", ["/src/infra/db/main.tf", "infra/db/main.tf", ".\\infra\\db\\main.tf"])
def test_a_file_that_checkov_could_not_parse_is_told_from_its_namesake(error):
    imported(checkov("/db/main.tf", "/main.tf", "/web.tf"))
    imported(checkov("/web.tf", errors=[error], root="/src/infra"))
    assert still_open() == ["/db/main.tf", "/web.tf"]


def test_a_checkov_error_is_matched_by_its_end_when_the_scanned_folder_is_unknown():
    imported(checkov("/db/main.tf", "/web.tf"))
    imported(checkov(errors=["/src/infra/db/main.tf"]))
    assert still_open() == ["/db/main.tf"]


def test_a_checkov_error_does_not_keep_open_a_namesake_that_was_checked():
    imported(checkov("/db/main.tf", "/main.tf"))
    report = checkov(errors=["db/main.tf"])
    report["results"]["passed_checks"] = [{"check_id": "CKV_1", "file_path": "/main.tf"}]
    imported(report)
    assert still_open() == ["/db/main.tf"]


def test_a_sarif_run_that_failed_midway_adds_its_results_and_only_the_other_run_closes():
    imported(sarif(sarif_run("a.py"), sarif_run("b.py", tool="Two")))
    record = imported(sarif(sarif_run("c.py", executionSuccessful=False), sarif_run(tool="Two")))
    assert (changes(record), still_open()) == ({"created": 1, "closed": 1}, ["a.py", "c.py"])


@pytest.mark.parametrize("make", [code.gitlab_sast, packages.gitlab_dependencies])
def test_a_gitlab_scan_that_failed_midway_closes_nothing(make):
    imported(make(3))
    partial = make(1)
    partial["scan"]["status"] = "failure"
    assert changes(imported(partial)) == {"untouched": 1}


def cluster(*resources):
    return {"ClusterName": "prod", "Resources": list(resources)}


def pod(name, *results, **more):
    return {"Namespace": "shop", "Kind": "Pod", "Name": name, "Results": list(results)} | more


def image(name, count=1):
    return packages.trivy(count, name)["Results"][0]


def test_a_kubernetes_resource_that_trivy_failed_on_stays_open_and_the_others_close():
    imported(cluster(pod("web", image("web:1")), pod("db", image("db:1"))))
    imported(cluster(pod("web", Error="unable to pull the image")))
    assert [finding.details.locations[0] for finding in findings(~Finding.is_mitigated)] == ["shop/Pod/web"]


def test_an_image_that_trivy_cannot_pull_does_not_hold_the_rest_of_its_workload_open():
    manifest = {"Target": "Pod/web", "Misconfigurations": [{"ID": "KSV001"}]}
    imported(cluster(pod("web", image("web:1"), image("proxy:1"), manifest)))
    scanned = pod("web", image("proxy:2", 0)), pod("web", {"Target": "Pod/web"})
    imported(cluster(pod("web", Error="unable to pull the image"), *scanned))
    assert [finding.details.locations[1] for finding in findings(~Finding.is_mitigated)] == ["web"]


def test_the_import_says_how_many_findings_it_kept_open_and_where(client):
    admin = make_admin()
    imported(semgrep("a.py", "b.py"))
    assert Api(client, admin).upload(semgrep(errors=[TIMEOUT])).status_code == 201
    sign_in(client, admin)
    page = text_of(client.get("/imports/2"))
    assert ("1 Finding kept open" in page, "a.py (1)." in page) == (True, True)
    assert "kept open" not in text_of(client.get("/imports/1"))
    form = {"product_name": "shop", "close_old_findings": "true"}
    file = (io.BytesIO(as_bytes(semgrep(errors=[TIMEOUT]))), "report.json")
    assert "1 not scanned, kept open" in client.post("/imports", data=form | {"file": file}).text


@pytest.mark.parametrize(
    ("path", "service"),
    [
        ("{}:{}", "web"),
        ("registry.example:5000/shop/{0}:{1}/shop/{0}", "registry.example:5000/shop/web"),
        ("docker-archive:{}:{}.tar", "web"),
    ],
)
def test_two_snyk_images_under_one_project_name_keep_their_own_findings(path, service):
    def container(count, *image):
        named = {"projectName": "shop", "packageManager": "deb", "path": path.format(*image)}
        return packages.snyk(count) | named

    imported(container(2, "web", "1.0"))
    assert changes(imported(container(1, "db", "1.0"))) == {"created": 1}
    assert changes(imported(container(0, "web", "1.1"))) == {"closed": 2}
    assert {finding.service for finding in findings(Finding.is_mitigated)} == {service}
