import shutil
import sys

import pytest
from conftest import REPOSITORY
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def report(project, browser):
    """Opens a report, and afterwards holds it to no error and no request."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 740}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_page(options="", place="", code=0):
        project.shell(f"sqldag report --out report.html {options}", code=code)
        page.goto(f"file://{project.folder}/report.html{place}")
        return page

    yield open_page
    assert faults == []


def test_search_select_and_follow_a_column_by_keyboard(project, report):
    project.sample()
    page = report()
    expect(page.locator(".node")).to_have_count(40)
    page.keyboard.type("/ads reve")
    page.keyboard.press("Enter")
    expect(page.locator("aside h2")).to_have_text("daily.ads.revenue")
    assert page.url.endswith("#task=daily.ads.revenue")
    expect(page.locator(".node.chosen")).to_be_focused()
    for words in ("finance", "收入日报", "unreliable-source", "Latest start"):
        expect(page.locator("aside")).to_contain_text(words)
    expect(page.locator(".node.unreliable")).to_contain_text("⚠")
    page.get_by_role("link", name="net", exact=True).press("Enter")
    expect(page.locator("aside")).to_contain_text("ods.refunds.amount")
    expect(page.locator(".node.lit", has_text="dws.order_totals")).to_be_visible()
    expect(page.locator(".node.lit", has_text="vendor.ip_risk")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.locator(".node")).to_have_count(40)


def test_the_night_the_deadlines_and_the_findings(project, report):
    project.sample()
    page = report("--now 2026-06-20T04:10", "#view=night")
    expect(page.locator(".row.critical .name").first).to_have_text("vendor.ip_risk")
    expect(page.locator(".row.chosen")).to_contain_text("late · vendor.ip_risk")
    expect(page.locator("#profile .window").first).to_be_attached()
    page.get_by_role("link", name="Deadlines").click()
    expect(page.locator(".card").first).to_contain_text("Most often to blame: vendor.ip_risk")
    expect(page.locator(".card").first.locator(".met, .missed")).to_have_count(60)
    page.get_by_role("link", name="Findings").click()
    page.get_by_role("link", name="daily/ads/top_products.sql:8").click()
    expect(page.locator("aside mark")).to_contain_text("LEFT JOIN dwd.stock")


def test_a_change_is_drawn(project, report):
    project.sample().shell("git init -q && git add -A && git commit -qm first && rm daily/ads/refund_log.sql")
    project.write("daily/ads/extra.sql", "INSERT OVERWRITE TABLE ads.extra SELECT * FROM ads.revenue")
    page = report("--base HEAD")
    expect(page.locator(".node.new")).to_contain_text("ads.extra")
    expect(page.locator(".edge.removed")).to_have_count(1)
    page.locator(".node.removed").click()
    expect(page.locator("aside")).to_contain_text("REMOVED")


def test_text_stays_text_with_no_history_and_a_cycle(project, report):
    name, script = "<img src=x onerror=alert(1)> &#中", "-- </script><!-- <script>\nINSERT INTO d.a SELECT * FROM d.b"
    project.write(f"daily/{name}.sql", script)
    project.write("daily/b.sql", "-- sqldag: {deadline: '01:00'}\nINSERT INTO d.b SELECT * FROM d.a")
    page = report(code=1)
    page.locator(".node", has_text="<img").click()
    page.reload()
    expect(page.locator("aside h2")).to_have_text(f"daily.{name}")
    expect(page.locator("aside pre")).to_have_text(script)
    for view, words in [("Night", "no run history"), ("Deadlines", "no finished run"), ("Findings", "error cycle")]:
        page.locator("nav").get_by_role("link", name=view).click()
        expect(page.locator("main")).to_contain_text(words)
    expect(page.locator("img")).to_have_count(0)


def test_a_large_project_opens_on_an_overview(project, report):
    project.run(sys.executable, REPOSITORY / "bench/warehouse.py", ".", "--scripts", "10000")
    page = report()
    expect(page.locator(".node")).to_have_count(7)
    page.locator(".node", has_text="daily.dws").click()
    page.locator("aside li a").first.click()
    expect(page.locator(".node.chosen")).to_contain_text("dws.t")
    assert page.locator(".node").count() < 40
