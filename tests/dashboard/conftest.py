import shutil

import pytest
from workbench import Workbench, parts_on_plane


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Its user says yes to every question, and no script on it may fail."""
    pages = []
    errors = []

    def opened(url, phone=False):
        size = {"width": 360, "height": 740} if phone else {"width": 1360, "height": 900}
        page = browser.new_page(locale="zh-CN" if phone else "en-GB", viewport=size)
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.agrees = True
        page.on("dialog", lambda question: question.accept() if page.agrees else question.dismiss())
        page.goto(url)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Workbench(tmp_path, monkeypatch, parts_on_plane())
    yield bench
    bench.end()
