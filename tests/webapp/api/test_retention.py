import pytest

from tests.factories import make_admin
from tests.support.importing import Api


@pytest.fixture
def api(client):
    return Api(client, make_admin())


def test_a_patch_changes_only_the_window_that_it_names(api):
    assert api.get("retention/").json == {"run_days": 180, "delivery_days": 180}
    assert api.patch("retention/", run_days=0).json == {"run_days": 0, "delivery_days": 180}
    api.patch("retention/", delivery_days=30)
    assert api.get("retention/").json == {"run_days": 0, "delivery_days": 30}


def test_a_bad_value_or_name_is_refused_and_named(api):
    for name, value in [*(("run_days", bad) for bad in (-1, 36_501, 1.5, True, None, "soon")), ("runs", 30)]:
        refused = api.patch("retention/", delivery_days=30, **{name: value})
        assert (refused.status_code, name in refused.json) == (400, True), value
    assert api.get("retention/").json == {"run_days": 180, "delivery_days": 180}


def test_a_window_that_a_variable_sets_is_refused_and_the_other_is_not(api, settings):
    settings.run_retention_days = 180
    refused = api.patch("retention/", run_days=365, delivery_days=365)
    assert (refused.status_code, "TRIAGE_RUN_RETENTION_DAYS" in refused.json["run_days"][0]) == (409, True)
    assert api.get("retention/").json["delivery_days"] == 180
    assert api.patch("retention/", run_days=180, delivery_days=365).json["delivery_days"] == 365
