"""One browser for every test of report.html, and the audits that several of them read."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from shardwise import Config
from shardwise.pipelines import audit
from tests.report import pages

CHROMIUM_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-proxy-server"]
FIREFOX_OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


@pytest.fixture(scope="package")
def browser():
    """Chromium, or the Firefox that TEST_FIREFOX names."""
    firefox = os.environ.get("TEST_FIREFOX")
    path = firefox or next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Chromium is on the PATH")
    with sync_playwright() as playwright:
        if firefox:
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX_OFFLINE
            )
        else:
            launched = playwright.chromium.launch(executable_path=path, args=CHROMIUM_OFFLINE)
        with contextlib.closing(launched):
            yield launched


@pytest.fixture(scope="package")
def tab(browser):
    """Opening a tab costs more than most tests do, so they share one."""
    return browser.new_page()


@pytest.fixture
def visit(browser, tab):
    """Opens a report. The test then fails on any console message, dialog, or request for something else."""
    problems = []

    with contextlib.ExitStack() as stack:

        def opened(out, width=1280, **options):
            page = stack.enter_context(contextlib.closing(browser.new_page(**options))) if options else tab
            url = (out / "report.html").as_uri()

            def on_problem(problem):
                problems.append(problem)

            def on_request(sent):
                if sent.url != url and not sent.url.startswith("data:"):
                    problems.append(sent)

            page.goto("about:blank")
            handlers = {"console": on_problem, "pageerror": on_problem, "dialog": on_problem, "request": on_request}
            for event, handler in handlers.items():
                page.on(event, handler)
                stack.callback(page.remove_listener, event, handler)
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(url)
            return page

        yield opened
    assert problems == []


def _audited(tmp_path_factory, write, write_earlier=None, **settings):
    folder = tmp_path_factory.mktemp(write.__name__)
    if write_earlier:
        audit(write_earlier(folder / "earlier"), folder / "baseline")
        settings["baseline"] = str(folder / "baseline")
    audit(write(folder / "data"), folder / "out", Config(**settings))
    return folder / "out"


@pytest.fixture(scope="package")
def rides(tmp_path_factory):
    return _audited(tmp_path_factory, pages.write_rides, lambda folder: pages.write_rides(folder, shift=3))


@pytest.fixture(scope="package")
def numbers(tmp_path_factory):
    return _audited(tmp_path_factory, pages.write_numbers, lambda folder: pages.write_numbers(folder, is_earlier=True))


@pytest.fixture(scope="package")
def spark(tmp_path_factory):
    return _audited(
        tmp_path_factory, pages.write_spark, statistics={"enabled": False}, checks={"non-finite": {"severity": "info"}}
    )


@pytest.fixture(scope="package")
def detections(tmp_path_factory):
    return _audited(tmp_path_factory, pages.write_detections)
