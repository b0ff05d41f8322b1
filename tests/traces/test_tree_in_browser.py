import secrets

import pytest
from playwright.sync_api import expect

from tests.support.browser import join, serious_faults
from tests.support.live import Site
from tests.support.processes import eventually
from tests.support.spans import request_of
from tests.traces import samples

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def opened(installation, new_page):
    def opened(sample, *arguments):
        site, trace_id = Site(installation, "--keep-all"), secrets.token_hex(16)
        with site.http:
            site.http.post("/v1/traces", json=request_of(sample(trace_id, *arguments))).raise_for_status()
            eventually(lambda: not site.api(f"traces/{trace_id}/")["pending"])
        page = new_page(base_url=site.url)
        join(page, site.invitation(), "Reader")
        page.goto(f"/traces/{trace_id}/")
        return page, page.get_by_role("treeitem"), page.locator("#span-detail")

    return opened


def test_the_tree_works_by_keyboard_and_each_span_has_an_address(opened):
    page, rows, detail = opened(samples.refund)
    rows.first.press("ArrowLeft")
    expect(rows).to_have_count(1)
    rows.first.press("ArrowRight")
    page.keyboard.press("e")
    expect(detail).to_contain_text("3 schema violations")
    detail.get_by_role("link", name="Result as sent to the model").click()
    expect(detail.locator("tr.new")).to_have_count(2)
    assert serious_faults(page) == []

    page.go_back()
    expect(detail).to_contain_text("3 schema violations")
    page.reload()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("refund")


def test_a_name_50_levels_deep_can_be_read(opened):
    _, rows, detail = opened(samples.chain, 50)
    rows.first.press("End")
    expect(detail).to_contain_text("step at level 50")
    name = rows.last.locator(".name")
    expect(name).to_be_in_viewport(ratio=1)
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
