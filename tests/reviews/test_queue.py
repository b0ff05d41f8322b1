from tests.reviews.conftest import post


def names(client, played, **query):
    rows = client.get(f"/runs/{played.run}/review/", query).context["rows"]
    return "".join(row.conversation.snapshot.name[0] for row in rows)


def test_filters_choose_conversations(web, member, played):
    post(web, "annotations", conversation=played.passed, verdict="right")
    post(member, "annotations", conversation=played.lost, verdict="wrong")
    expected = {
        ("verdict", "inconclusive"): "C",
        ("verdict", "nonsense"): "ABC",
        ("finding", "any"): "A",
        ("finding", "wrong_tool"): "",
        ("tool", "refund"): "A",
        ("capture", "missing"): "C",
        ("review", "unreviewed"): "AC",
        ("review", "reviewed"): "B",
        ("review", "annotated"): "BC",
        ("review", "wrong"): "C",
    }
    assert {pair: names(web, played, **dict([pair])) for pair in expected} == expected
    assert played.api.get(f"/api/v1/runs/{played.run}/review-progress/?verdict=nonsense").status_code == 400


def test_search_reads_messages_and_calls(web, played):
    expected = {
        "HELLO": "B",
        "émile": "A",
        "EXPÉDIÉ": "A",
        "check_order refund": "A",
        '"where is"': "A",
        '"is where"': "",
        "hello refund": "",
        "greeting": "B",
        "%": "",
        "é(": "",
    }
    assert {query: names(web, played, q=query) for query in expected} == expected
    assert "<mark>Émile</mark>" in web.get(f"/runs/{played.run}/review/?q=émile").content.decode()


def test_next_skips_what_is_reviewed_and_previous_does_not(web, played):
    post(web, "annotations", conversation=played.passed, verdict="right")
    first = web.get(f"/conversations/{played.failed}/?review=unreviewed").context
    last = web.get(f"/conversations/{played.lost}/?review=unreviewed").context
    assert (str(first["next"].pk), str(last["previous"].pk), last["next"]) == (played.lost, played.passed, None)
    assert web.get(f"/api/v1/runs/{played.run}/review-progress/?review=unreviewed").json() == {
        "reviewed": 1,
        "total": 3,
    }
