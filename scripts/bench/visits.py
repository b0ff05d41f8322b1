"""An installation as its users reach it: over the API with a key, and in Chromium as an Owner."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from scripts.chaos.stacks import ROOMY
from tests.support.browser import join, launch_chromium
from tests.support.live import Site, serving


@contextmanager
def new_site(folder: Path) -> Iterator[Site]:
    with serving(folder, **ROOMY) as installation:
        yield Site(installation, "--keep-all")


@contextmanager
def owner_page(site: Site) -> Iterator[Page]:
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(base_url=site.url)
        join(page, site.invitation(), "Owner")
        yield page
