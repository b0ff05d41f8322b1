from django.test import Client

from tests.support import PASSWORD
from tests.support.inprocess import signed_in
from tracing_ui.accounts.throttling import TRIES_FROM_ONE_ADDRESS, TRIES_ON_ONE_ACCOUNT, WINDOW_MINUTES


def sign_in(password, address="127.0.0.1", email="OWNER@example.com"):
    return Client(REMOTE_ADDR=address).post("/sign-in/", {"username": email, "password": password}).status_code


def test_guessing_is_throttled_for_a_while(owner, worker):
    assert [sign_in("wrong") for _ in range(TRIES_FROM_ONE_ADDRESS)] == [200] * TRIES_FROM_ONE_ADDRESS
    assert sign_in(PASSWORD) == 429
    assert sign_in(PASSWORD, "127.0.0.2") == 302
    worker.wait(WINDOW_MINUTES * 60 + 1)
    assert sign_in(PASSWORD) == 302


def test_guessing_from_many_addresses_is_throttled(owner):
    assert {sign_in("wrong", f"127.0.1.{number}") for number in range(TRIES_ON_ONE_ACCOUNT)} == {200}
    assert sign_in(PASSWORD) == 429


def test_right_passwords_are_never_throttled(owner):
    assert {sign_in(PASSWORD) for _ in range(TRIES_FROM_ONE_ADDRESS + 1)} == {302}


def test_changing_a_password_needs_the_current_one_and_ends_other_sign_ins(web, owner):
    elsewhere, new = signed_in(owner), {"password": "another long one"}
    assert "not your current password" in web.post("/settings/password/", new | {"current": "wrong"}).text
    web.post("/settings/password/", new | {"current": PASSWORD})
    assert (web.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert (sign_in(PASSWORD), sign_in("another long one")) == (200, 302)


def test_signing_in_never_leads_to_another_site(owner, client):
    form = {"username": owner.email, "password": PASSWORD, "next": "https://example.com/"}
    assert client.post("/sign-in/", form).url == "/"
