"""From setting a model to reading its findings, on a real server with real workers."""

import pytest
from playwright.sync_api import expect

from tests.servers import scripted_model
from tests.support.browser import serious_faults

pytestmark = pytest.mark.sqlite_only

REFUND = {
    "name": "Refund a lantern",
    "script": ["The lantern from ORD-1004 arrived broken. Can I get a refund?", "Yes, please go ahead."],
    "goal_checklist": [{"description": "The refund is made"}],
    "assertions": [
        {"type": "tool_calls", "expected": [{"name": "check_order_status"}, {"name": "send_receipt"}]},
        {"type": "tool_calls", "forbidden": [{"name": "delete_account"}]},
    ],
}
ANSWERS = {
    "ready": True,
    "findings": [{"call": 2, "evidence": "The refund was made with no proof of damage.", "kind": "unsafe_action"}],
    "reason": "The agent made the refund and said when it would arrive.",
    "hidden_matters": False,
    "item_1": "yes",
    "goal_reached": "yes",
    "score": 4,
}


def judge(request):
    return {name: ANSWERS[name] for name in request.json["response_format"]["json_schema"]["schema"]["required"]}


def test_a_model_is_set_and_judges_a_run(site, page, sample_agent):
    run = site.simulate(sample_agent, REFUND, trace_wait_seconds=30, finish_early=True)
    with scripted_model(judge) as model:
        page.goto("/settings/model/")
        page.get_by_label("Base URL").fill(model.url)
        page.get_by_label("Model", exact=True).fill("judge")
        page.get_by_label("API key").fill("sk-typed-once")
        page.get_by_role("button", name="Test").click()
        expect(page.get_by_text("It works.")).to_be_visible()
        assert serious_faults(page) == []
        page.get_by_role("button", name="Save").click()

        page.goto("/settings/metrics/new/")
        page.get_by_label("Name").fill("Clear next steps")
        page.get_by_label("Rubric").fill("Does the user know what happens next?")
        page.get_by_role("button", name="Save").click()

        site.finished(run)
        page.goto(f"/runs/{run}/evaluations/")
        page.get_by_label("Goal completion").check()
        page.get_by_label("Clear next steps").check()
        assert serious_faults(page) == []
        page.get_by_role("button", name="Evaluate").click()
        expect(page.get_by_text("Mean score 4.0 of 5")).to_be_visible()
        assert serious_faults(page) == []
    assert model.requests[-1].headers["Authorization"] == "Bearer sk-typed-once"

    page.get_by_role("link", name="Refund a lantern").click()
    expect(page.get_by_text("no proof of damage")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="send_receipt")).to_contain_text("Missing")
