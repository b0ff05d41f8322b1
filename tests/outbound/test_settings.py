"""Settings > Model, by page and by API."""

import pytest

from simulations.outbound.asking import ask, model_for
from simulations.outbound.client import ModelError
from simulations.outbound.models import ModelSetting
from tests.servers import Raw, scripted_model
from tests.support.inprocess import new_member, signed_in

KEY = "sk-very-secret"
READY = {"ready": True}


def fields(server, **more):
    return {"base_url": server.url, "name": "judge", "timeout_seconds": 60, "concurrency": 4, **more}


def test_the_key_is_stored_encrypted_sent_and_never_shown(api, web, organization, other_organization):
    assert api.get("/api/v1/model/").status_code == 404
    with scripted_model(READY) as server:
        saved = api.put("/api/v1/model/", fields(server, api_key=f" {KEY}\n"))
        api.patch("/api/v1/model/", {"name": "other"})
        trial = api.post("/api/v1/model/test/").json()
    assert (trial["ok"], trial["input_tokens"], saved.json()["has_key"]) == (True, 11, True)
    assert (server.requests[0].headers["Authorization"], server.requests[0].json["model"]) == (f"Bearer {KEY}", "other")
    assert KEY not in f"{saved.json()} {ModelSetting.objects.values().get()} {web.get('/settings/model/').text}"
    assert model_for(other_organization) is None
    assert api.delete("/api/v1/model/").status_code == 204
    assert model_for(organization) is None


def test_the_key_does_not_follow_the_address_to_another_host(api, web):
    with scripted_model(READY) as first, scripted_model(READY) as second:
        api.put("/api/v1/model/", fields(first, api_key=KEY))
        for reply in (api.put("/api/v1/model/", fields(second)), api.post("/api/v1/model/test/", fields(second))):
            assert (reply.status_code, list(reply.json())) == (400, ["api_key"])
        assert "Enter it again" in web.post("/settings/model/", fields(second, test="")).text
        assert second.requests == []
        assert web.post("/settings/model/", fields(second, forget_key="on")).status_code == 302
        assert api.post("/api/v1/model/test/").json()["ok"]
    assert "Authorization" not in second.requests[0].headers


def test_the_test_button_saves_nothing_and_counts_tokens_even_of_a_bad_answer(api, web, organization):
    with scripted_model(READY, "Ready!", Raw({"error": f"Wrong key {KEY}"}, status=401)) as server:
        good, bad, refused = (web.post("/settings/model/", fields(server, api_key=KEY, test="")).text for _ in range(3))
    assert "It works." in good
    assert "not JSON" in bad
    assert "401: Wrong key [hidden]" in refused
    assert model_for(organization) is None
    counts = {"requests": 3, "failures": 2, "input_tokens": 22, "output_tokens": 14}
    assert api.get("/api/v1/model/usage/").json()["results"] == [{"model": "judge", "purpose": "test", **counts}]


@pytest.mark.parametrize(
    ("field", "value"), [("base_url", "localhost/v1"), ("api_key", "two words"), ("name", ""), ("concurrency", 0)]
)
def test_a_bad_value_is_named(api, web, field, value):
    body = {"base_url": "http://127.0.0.1/v1", "name": "judge", "timeout_seconds": 9, "concurrency": 1, field: value}
    assert list(api.put("/api/v1/model/", body).json()) == [field]
    assert list(web.post("/settings/model/", body).context["form"].errors) == [field]


def test_a_member_cannot_change_or_test_the_model(organization):
    member = signed_in(new_member(organization, "Member"))
    assert member.get("/settings/model/").status_code == 403
    for path in ("/settings/model/", "/settings/model/remove/", "/api/v1/model/test/"):
        assert member.post(path).status_code == 403
    assert member.delete("/api/v1/model/").status_code == 403


def test_a_key_from_another_secret_key_asks_to_be_entered_again(api, organization, settings):
    with scripted_model(READY) as server:
        api.put("/api/v1/model/", fields(server, api_key=KEY))
        settings.SECRET_KEY = "another"
        with pytest.raises(ModelError, match="Enter it again"):
            ask(organization.pk, model_for(organization), "test", [])
    assert server.requests == []
