"""The agent form as a person uses it."""

import pytest
from playwright.sync_api import expect

from tests.servers import scripted_agent
from tests.support.browser import serious_faults

pytestmark = pytest.mark.sqlite_only


def test_preset_fills_the_form_which_is_tried_and_then_saved(site, page):
    trace = {"calls": [{"tool_name": "find_order", "arguments": {"id": 7}, "result": "shipped"}], "total_turns": 2}
    page.goto("/agents/new/")
    page.get_by_label("Kind").select_option("future_agi")
    expect(page.get_by_label("Endpoint")).to_be_hidden()
    page.get_by_label("Preset").select_option("agentfield")
    expect(page.get_by_label("Tool calls path")).to_have_value("$.trace")
    expect(page.get_by_label("Session id field")).to_be_hidden()

    with scripted_agent({"reply": "It has shipped.", "trace": trace}) as server:
        page.get_by_label("Endpoint").fill(server.url)
        page.get_by_label("Headers").fill("X-Key: key-12345678")
        page.get_by_role("button", name="Test connection").click()
        expect(page.locator("#trial .call")).to_contain_text("find_order")
    expect(page.get_by_role("group", name="Request")).to_contain_text("X-Key: [hidden]")
    expect(page.get_by_role("group", name="Reply")).to_contain_text("It has shipped.")
    assert serious_faults(page) == []

    page.get_by_label("Name", exact=True).fill("Field agent")
    page.get_by_role("button", name="Create agent").click()
    page.get_by_label("Framework").select_option("pydantic-ai")
    expect(page.get_by_role("group", name="The set-up code")).to_contain_text("Agent.instrument_all()")
    [agent] = site.api("agents/")["results"]
    assert (agent["kind"], agent["body"]) == ("custom_http", {"message": "{{message}}"})
    assert agent["header_names"] == ["X-Key"]
