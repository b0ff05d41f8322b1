import re

from tests.support.inprocess import with_key
from tests.support.spans import export
from tracing_ui.accounts.models import ApiKey


def make_key(web, **options):
    return re.search(r"cs_\w{48}", web.post("/settings/keys/", {"name": "Staging", **options}).text)[0]


def test_a_key_is_shown_once_and_stored_hashed(web):
    secret = make_key(web)
    assert secret not in web.get("/settings/keys/").text
    assert secret not in str(ApiKey.objects.values().get())
    assert with_key(secret).get("/api/v1/agents/").status_code == 200


def test_a_revoked_key_stops_working(web):
    api = with_key(make_key(web))
    web.post(f"/settings/keys/{ApiKey.objects.get().pk}/revoke/")
    assert api.get("/api/v1/agents/").status_code == export(api, []).status_code == 401


def test_a_key_for_traces_reads_nothing(web):
    api = with_key(make_key(web, traces_only="on"))
    assert export(api, []).status_code == 200
    assert api.get("/api/v1/runs/").status_code == 403


def test_the_last_use_is_shown(web):
    api = with_key(make_key(web))
    assert "Never" in web.get("/settings/keys/").text
    export(api, [])
    assert "Never" not in web.get("/settings/keys/").text
