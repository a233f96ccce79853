import html
import re

from models.changes import edit_one, edits
from models.fields import FINDING
from models.findings import Finding
from tests.factories import fresh, make_admin, make_asset, make_finding, make_user
from tests.support.pages import counted_queries, sign_in, text_of

MARKUP = '<img src=x onerror="alert(1)">'


def edit(client, finding, form):
    return client.post(f"/findings/{finding.id}/edit", data=form, follow_redirects=True)


def test_an_edit_shows_who_decided_and_the_values_before_and_after(client):
    finding = make_finding(severity="Low")
    sign_in(client, make_admin("analyst"))
    text = text_of(
        edit(client, finding, {"set.severity": "High", "was.severity": "Low", "note": "Reachable"})
    )
    assert "The scanner says Low Set by analyst" in text
    assert "analyst updated it" in text
    assert "Severity Low to High" in text
    assert "Reachable" in text


def test_a_form_changes_only_what_its_user_changed(client):
    finding, admin = make_finding(title="Old", description="one\ntwo"), make_admin()
    edit_one(admin, FINDING, finding.id, edits.set_fields(FINDING, {"title": "Newer"}))
    stale = {"set.title": "Old", "was.title": "Old", "set.cwe": "79", "was.cwe": ""}
    edit(
        sign_in(client, admin),
        finding,
        stale | {"set.description": "one\r\ntwo", "was.description": "one\ntwo"},
    )
    finding = fresh(Finding, finding.id)
    assert (finding.title, finding.cwe, set(finding.decided)) == ("Newer", 79, {"title", "cwe"})


def test_handing_back_is_offered_only_while_a_person_holds_a_field(client):
    finding = make_finding()
    sign_in(client, make_admin())
    assert "Hand back" not in text_of(client.get(f"/findings/{finding.id}"))
    assert "Hand back to automation" in text_of(edit(client, finding, {"status": "verified"}))
    text = text_of(edit(client, finding, {"hand_back": "true"}))
    assert "Hand back" not in text
    assert "handed it back to automation" in text


def test_a_reader_cannot_edit_and_a_stranger_finds_nothing(client):
    asset = make_asset()
    finding = make_finding(asset=asset)
    assert "/edit" not in sign_in(client, make_user(reads=[asset])).get(f"/findings/{finding.id}").text
    assert edit(client, finding, {"add_tags": "x"}).status_code == 403
    sign_in(client, make_user())
    assert edit(client, finding, {}).status_code == 404
    assert client.get(f"/findings/{finding.id}").status_code == 404
    assert client.get(f"/findings/{finding.id}/timeline").status_code == 404


def test_text_stays_text(client):
    fields = dict.fromkeys(("title", "description", "component_name", "file_path", "service"), MARKUP)
    finding = make_finding(**fields, tags=[MARKUP], locations=[MARKUP])
    form = {"note": MARKUP, "set.impact": f"</textarea>{MARKUP}", "status": "risk_accepted", "reason": MARKUP}
    page = edit(sign_in(client, make_admin(MARKUP)), finding, form)
    assert page.status_code == 200
    assert "<img src=x" not in page.text


def test_a_long_timeline_loads_a_page_at_a_time_with_the_same_queries(client):
    finding, admin = make_finding(), make_admin()
    sign_in(client, admin)
    address = f"/findings/{finding.id}"
    with counted_queries() as few:
        client.get(address)
    for number in range(35):
        edit_one(admin, FINDING, finding.id, edits.add_note(f"note {number}"))
    with counted_queries() as many:
        page = client.get(address)
    assert len(few) == len(many) == 14
    older = client.get(html.unescape(re.search(r'hx-get="([^"]+/timeline[^"]+)"', page.text)[1]))
    assert (page.text.count('class="timeline-entry"'), older.text.count('class="timeline-entry"')) == (30, 6)
    assert "created it" in text_of(older)
