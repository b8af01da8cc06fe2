import sys

import browsers
import pytest
from conftest import REPOSITORY, eventually
from playwright.sync_api import expect

LAST_RUN_IS_IN_VIEW = "[...document.querySelectorAll('#gantt .run')].at(-1)?.getBoundingClientRect().x < innerWidth"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with browsers.launched(request.param) as launched:
        yield launched


@pytest.fixture
def report(project, browser):
    """Opens a report, and afterwards holds it to no error and no request."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 740}), []
    page.on("pageerror", lambda error: faults.append(error))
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
    expect(page.locator(".node")).to_have_count(46)
    page.keyboard.type("/ads reve")
    page.keyboard.press("Enter")
    expect(page.locator("aside h2")).to_have_text("daily.ads.revenue")
    assert page.url.endswith("#task=daily.ads.revenue")
    expect(page.locator(".node.chosen")).to_be_focused()
    for words in ("finance", "收入日报", "unreliable-source", "Latest start"):
        expect(page.locator("aside")).to_contain_text(words)
    expect(page.locator(".node.unreliable")).to_contain_text("⚠")
    page.get_by_role("link", name="net", exact=True).press("Enter")
    expect(page.locator("aside")).to_contain_text("dws.order_totals.refunded")
    expect(page.locator(".node.lit", has_text="dws.order_totals")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator(".node")).to_have_count(46)


def test_the_night_the_deadlines_and_the_findings(project, report):
    project.sample()
    page = report("--now 2026-06-20T04:10", "#view=night")
    expect(page.locator(".row.critical .name").first).to_have_text("vendor.ip_risk")
    expect(page.locator(".row.chosen")).to_contain_text("late · vendor.ip_risk")
    expect(page.locator("#profile .window").first).to_be_attached()
    page.get_by_role("link", name="Deadlines").click()
    expect(page.locator(".card").first).to_contain_text("Most often to blame: vendor.ip_risk")
    expect(page.locator(".card").first).to_contain_text("Met 71 of 79")
    expect(page.locator(".card").first.locator(".met, .missed")).to_have_count(79)
    page.get_by_role("link", name="Findings").click()
    page.get_by_role("link", name="daily/ads/top_products.sql:8").click()
    expect(page.locator(".line.wanted mark")).to_contain_text("LEFT JOIN dwd.stock")
    expect(page.locator(".line.wanted")).to_have_attribute("data-number", "8")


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


def test_a_failure_and_what_it_blocked_are_drawn(project, report):
    history = next(project.sample().folder.glob("history/*.csv"))
    below = set(project.json("impact daily.dws.order_totals")["tasks"]) - {"daily.dws.order_totals"}
    rows = [
        row
        for row in history.read_text().splitlines()[1:]
        if row.split(",")[1] != "2026-06-16" or row.split(",")[0] not in below
    ]
    failed = [
        row.replace("success", "failed") if row.startswith("daily.dws.order_totals,2026-06-16") else row for row in rows
    ]
    history.write_text("\n".join(failed))
    page = report("--date 2026-06-16")
    expect(page.locator("#story")).to_contain_text("daily.dws.order_totals: failed, which blocked")
    expect(page.locator("#story")).to_contain_text("due 06:00, never finished. Cause: daily.dws.order_totals")
    expect(page.locator(".row", has_text="daily.ads.revenue")).to_contain_text("blocked")
    expect(page.locator("#gantt .failure").first).to_be_visible()
    page.get_by_label("Which night").select_option("2026-06-15")
    expect(page.locator("#story")).not_to_contain_text("failed")
    page.set_viewport_size({"width": 420, "height": 740})
    # The chart is drawn again a moment after the resize.
    eventually(lambda: page.evaluate(LAST_RUN_IS_IN_VIEW), seconds=20)


def keep_rows(project, change):
    """`change` takes the cells of each row of the history, and gives other cells or `None`."""
    history = project.folder / "history/runs.csv"
    header, *rows = history.read_text().splitlines()[1:]
    history.write_text("\n".join([header, *(",".join(cells) for row in rows if (cells := change(row.split(","))))]))


def test_every_hour_stands_against_its_own_deadline(project, report):
    project.sample()
    page = report("--date 2026-06-29")
    expect(page.locator("#story")).to_contain_text("3 hours late (01:15 took 50 min")
    expect(page.locator("#story")).not_to_contain_text("Every deadline")
    expect(page.locator("#story .hour")).to_have_count(24)
    page.get_by_label("Which night").focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
        expect(page.get_by_label("Which night")).to_be_focused()
    expect(page.locator("h2")).to_contain_text("2026-06-28")
    page.get_by_role("link", name="Deadlines").click()
    expect(page.locator(".card", has_text="search_misses")).to_contain_text(" hours (")


def test_a_night_under_way_a_lost_night_and_a_late_repair(project, report):
    def change(cells):
        task, day, start, end, _ = cells
        if day.startswith("2026-06-10") or start > "2026-06-20T01:30":
            return None
        if (task, day) == ("daily.ads.funnel", "2026-06-15"):
            return [task, day, start.replace("06-15", "06-18"), end.replace("06-15", "06-18"), "success"]
        return [task, day, start, "", "running"] if end > "2026-06-20T01:30" else cells

    keep_rows(project.sample(), change)
    page = report("--date 2026-06-20", "#view=night")
    expect(page.locator("#story")).to_contain_text("still under way")
    expect(page.locator("#gantt")).not_to_contain_text("✕")
    page.get_by_label("Which night").select_option("2026-06-15")
    expect(page.locator("#story li").first).to_contain_text("+3d")
    page.get_by_label("Which night").select_option("2026-06-10")
    expect(page.locator("#story")).to_contain_text("never finished")


def test_a_failure_on_the_newest_night_counts_at_once(project, report):
    project.write("daily/a.sql", "INSERT OVERWRITE TABLE d.a SELECT 1 AS x")
    project.write("daily/b.sql", "-- sqldag: {deadline: '06:00'}\nINSERT OVERWRITE TABLE d.b SELECT x FROM d.a")
    rows = [
        f"daily.a,2026-03-0{day},2026-03-0{day}T01:00,2026-03-0{day}T01:10,{state}"
        for day, state in [(1, "success"), (2, "failed")]
    ]
    project.write("history/runs.csv", "\n".join(["task,date,start,end,state", *rows]))
    page = report("--date 2026-03-02")
    expect(page.locator("#story li").first).to_contain_text("daily.b, due 06:00, never finished. Cause: daily.a")
    expect(page.locator(".row", has_text="daily.b").locator(".run")).to_have_count(0)
    assert "No task is marked" in report(place="#core=1").locator("main").inner_text()


def test_a_forecast_opens_on_its_risk_and_the_graph_on_its_core(project, report):
    project.sample()
    page = report("--now 2026-06-20T04:10")
    expect(page.locator("#story li").first).to_contain_text("likely to be late")
    page.set_viewport_size({"width": 1440, "height": 800})
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".node", has_text="ads.revenue")).to_be_in_viewport()
    page.goto(f"{page.url}&column=ads.revenue.net")
    sources = page.locator("aside h3:has-text('comes from') + ul")
    expect(sources).to_contain_text("ods.refunds.amount")
    expect(sources).not_to_contain_text("order_id")


def test_a_change_has_its_errors_and_the_lines_of_each_file(project, report):
    project.add("""
        -- file: sqldag.yml
        tasks:
          daily.r: {retries: 1, env: {DB_PASSWORD: hunter2-old}}
        -- file: ddl/d.sql
        CREATE TABLE d.t (a INT, b INT) STORED AS ORC;
        CREATE VIEW d.v AS SELECT a FROM d.t
        -- file: daily/old.sql
        INSERT OVERWRITE TABLE d.t
        SELECT * FROM s.x
        WHERE a > 1
        -- file: daily/r.sql
        INSERT OVERWRITE TABLE e.u SELECT a FROM d.v""")
    project.shell("git init -q && git add -A && git commit -qm first && git mv daily/old.sql daily/new.sql")
    project.replace("daily/new.sql", "a > 1", "a > 2")
    project.replace("ddl/d.sql", "a INT, b", "a INT, n STRING, b")
    project.replace("ddl/d.sql", "a FROM d.t", "a + 1 AS a FROM d.t")
    project.replace("sqldag.yml", "retries: 1", "retries: 4")
    page = report("--base HEAD", code=1)
    assert "hunter2" not in (project.folder / "report.html").read_text()
    page.locator("aside").get_by_role("link", name="daily.new").first.click()
    expect(page.locator(".line.added").first).to_have_text("WHERE a > 2")
    page.goto(f"{page.url.split('#')[0]}#task=daily.r")
    expect(page.locator(".line.added")).to_contain_text(["n STRING", "a + 1", "retries: 4"])
    page.get_by_role("link", name="Findings").click()
    expect(page.locator("main")).to_contain_text("error unsafe-schema-change")


def test_back_returns_to_the_place_in_the_findings(project, report):
    for number in range(130):
        project.write(f"daily/{number}.sql", f"INSERT OVERWRITE TABLE d.t{number} SELECT 1 FROM")
    page = report(place="#view=findings", code=1)
    page.get_by_role("button", name="Show more").click()
    last = page.locator(".finding a").last
    name = last.inner_text()
    last.click()
    expect(page.locator(".line.wanted")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name=name).last).to_be_in_viewport()


def test_the_core_a_route_a_filter_and_a_view(project, report):
    project.sample().write("ddl/views.sql", "CREATE VIEW dwd.paid AS SELECT order_id FROM dwd.orders")
    page = report(place="#core=1")
    expect(page.locator(".node", has_text="ads.revenue")).to_be_visible()
    expect(page.locator(".node", has_text="ads.funnel")).to_have_count(0)
    page.locator(".node", has_text="vendor.ip_risk").click()
    page.get_by_role("link", name="Its route to the deadlines").click()
    expect(page.locator(".node", has_text="ads.revenue")).to_be_visible()
    expect(page.locator(".node", has_text="risky_orders")).to_have_count(0)
    page.locator("nav").get_by_role("link", name="Night").click()
    assert "task=vendor.ip_risk" in page.url
    expect(report(place="#column=ods.orders.status").locator("aside")).to_contain_text("dwd.orders.")
    expect(report(place="#table=dwd.paid").locator("aside")).to_contain_text("CREATE VIEW dwd.paid")


def test_a_changed_script_shows_its_changed_lines(project, report):
    project.sample().shell("git init -q && git add -A && git commit -qm first")
    project.replace("daily/ads/top_products.sql", "place <= 3", "place <= 5")
    page = report("--base HEAD", "#task=daily.ads.top_products")
    expect(page.locator(".line.removed")).to_have_text("WHERE place <= 3;")
    expect(page.locator(".line.added")).to_have_text("WHERE place <= 5;")
