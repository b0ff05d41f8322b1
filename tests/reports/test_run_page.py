from tests.support.spans import play


def test_page(api, web, worker):
    assert "Conversations</a>" in web.get(f"/runs/{play(api, worker, ['Hi'])}/").text
