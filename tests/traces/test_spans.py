"""One trace's tree, and what a span's details say."""

import json
import secrets

import pytest

from tests.support.spans import export
from tests.traces import samples


@pytest.fixture
def stored(turn, api, worker):
    """Stores a sample under the open turn's trace id, and returns its address and its rows."""

    def stored(spans):
        assert export(api, spans).status_code == 200
        worker.drain()
        path = f"/traces/{turn.trace_id}/"
        return path, api.get(f"/api/v1{path}spans/").json()["results"]

    return stored


def test_a_model_request_marks_its_new_messages_and_links_a_result_to_its_call(api, turn, stored):
    path, rows = stored(samples.refund(turn.trace_id, turn.parent))
    assert [(row["role"], row["level"], row["orphan"]) for row in rows] == [
        ("agent", 1, None),
        *((role, 2, None) for role in ("model", "tool", "model")),
    ]
    first, second = (api.get(f"/api/v1{path}spans/{rows[n]['id']}/").json()["model_request"] for n in (1, 3))
    assert [message["new"] for message in first["inputs"]] == [None, None]
    assert [message["new"] for message in second["inputs"]] == [False, False, True, True]
    assert (second["inputs"][2]["requests"][0]["answered_in"], second["inputs"][3]["asked_in"]) == (4, 3)
    assert first["outputs"][0]["requests"][0]["result_sent"]["span_id"] == rows[3]["id"]
    assert (first["input_tokens"], first["finish_reason"], first["tools"][0]["name"]) == (1200, "tool_calls", "refund")


def test_a_call_is_set_beside_its_schema(api, web, turn, stored):
    path, rows = stored(samples.refund(turn.trace_id, turn.parent))
    [shown] = api.get(f"/api/v1{path}spans/{rows[2]['id']}/").json()["tool_calls"]
    assert shown["asked"]["span_id"] == rows[1]["id"]
    assert len(shown["check"]["violations"]) == 3
    page = web.get(f"{path}?span={rows[2]['id']}").text
    assert page.count('class="violated"') == 3
    assert f"#call-{shown['call']['id']}" in page


def test_odd_spans_are_all_shown_and_stay_valid_json(api, web, turn, stored):
    spans = samples.odd(turn.trace_id)
    path, rows = stored(spans)
    assert sorted(row["id"] for row in rows) == sorted(each["spanId"] for each in spans)
    by_name = {row["name"]: row for row in rows}
    assert (by_name["orphan"]["orphan"], by_name["orphan"]["level"]) == ("parent_missing", 1)
    assert by_name["own parent"]["orphan"] == "parent_cycle"
    assert by_name["backwards"]["duration_ms"] is None
    for address in (path, *(f"{path}spans/{row['id']}/" for row in rows)):
        json.loads(api.get(f"/api/v1{address}").content, parse_constant=pytest.fail)
        page = web.get(address)
        assert page.status_code == 200
        assert "<b>" not in page.text


def test_a_tree_2000_levels_deep_is_drawn(web, turn, stored):
    path, _ = stored(samples.chain(turn.trace_id, 2000))
    assert 'aria-level="2000"' in web.get(path).text


def test_a_trace_that_is_only_held_is_out_of_sight(api, web):
    export(api, samples.chain(trace_id := secrets.token_hex(16), 1))
    assert api.get(f"/api/v1/traces/{trace_id}/").status_code == web.get(f"/traces/{trace_id}/").status_code == 404
