"""The page, in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from orchestrator.report.html import html
from orchestrator.store.merge import merge
from tests.support import programs
from tests.support.results import hostile, raw, result, write, write_bisect

RESULTS = [
    raw(version="1.0", case="first", title="A crash", signature="SIGSEGV in mark", excerpt="the log's last words"),
    raw("correct", "2.0", case="first", title="A crash"),
    raw(case="second", signature="SIGSEGV in mark", evidence=["signal 11"], rerun="repro run second"),
    raw("different", case="third", signature="KeyError: gone"),
    raw("untested", "9.0", case="third", detail="lib 9.0 does not exist"),
]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)  # a busy machine is no failure
    with sync_playwright() as playwright:
        executable = programs.find("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some results. The page may ask for no other file, and log no error."""
    trouble = []

    def show(results, *files, baseline=None, **options):
        merged = merge([write(tmp_path / "run.json", results), *files])
        (path := tmp_path / "page.html").write_text(html(merged.against(baseline) if baseline else merged), "utf-8")
        page = browser.new_page(**options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert not trouble


def cells_shown(page):
    return page.locator(".cards .cell:visible").all_text_contents()


def test_filters_narrow_the_grids(show):
    page = show(RESULTS, baseline=[result("correct", case="third"), *(result(**each) for each in RESULTS[:3])])
    assert len(cells_shown(page)) == 5
    page.get_by_label("only unexpected").check()
    assert cells_shown(page) == ["correct (UNEXPECTED)", "different (UNEXPECTED) regressed"]
    page.get_by_label("only changed").check()
    assert cells_shown(page) == ["different (UNEXPECTED) regressed"]
    for box in page.get_by_role("checkbox").all():
        box.uncheck()
    page.get_by_label("Search").fill("CRASH mark")
    assert (cells_shown(page), page.locator("#count").text_content()) == (["reproduced"], "1 of 5 cells")
    expect(page.locator(".cards article:visible")).to_have_count(1)
    page.get_by_label("Search").fill("")
    page.get_by_label("Verdict").select_option("untested")
    assert cells_shown(page) == ["untested new"]


def test_a_cell_opens_its_evidence_versions_folded_log_and_command(show):
    page = show(RESULTS)
    dialog = page.get_by_role("dialog")
    page.get_by_title("first/base [lib=1.0]").press("Enter")
    expect(dialog.get_by_text("the log's last words")).to_be_hidden()
    dialog.get_by_text("Log", exact=True).click()
    expect(dialog.get_by_text("the log's last words")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_title("second/base").click()
    assert all(text in dialog.inner_text() for text in ("signal 11", "python 3.11.9", "repro run second"))
    assert "last words" not in dialog.text_content()


def test_timelines_and_likely_duplicates(show, tmp_path):
    page = show(RESULTS, write_bisect(tmp_path / "bisect.json"))
    assert page.locator("#duplicates td").all_text_contents() == ["SIGSEGV in mark", "first, second"]
    stretches = ["correct 1.0 to 1.1", "reproduced 1.2", "abcdabcd reproduced"]
    expect(page.locator(".timeline li")).to_contain_text(stretches, use_inner_text=True)
    expect(page.locator(".timeline .unexpected")).to_have_count(0)
    page.locator(".timeline").get_by_role("button", name="1.2").click()
    expect(page.locator("#label")).to_have_text("bisected/base [lib=1.2]")


def test_the_grids_need_no_script(show):
    assert len(cells_shown(show(RESULTS, java_script_enabled=False))) == 5


def luminance(colour):
    parts = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return 0.05 + 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_reads_in_light_and_dark_and_without_colour(show, scheme):
    page = show(RESULTS, color_scheme=scheme)
    paper = luminance(page.locator("article").first.evaluate("card => getComputedStyle(card).backgroundColor"))
    assert (paper > 0.5) == (scheme == "light")
    inks = page.locator(".cell, b, h3, a, .quiet").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert min(max(ink / paper, paper / ink) for ink in map(luminance, inks)) >= 4.5
    marks = page.locator(".cell").evaluate_all("all => all.map(e => getComputedStyle(e, '::before').content)")
    assert len(set(marks)) == 4


def test_strangers_text_stays_text(show):
    page = show([hostile("different", excerpt="<!--<script></script>")], baseline=[result()])
    page.locator(".cell").click()
    expect(page.locator("[data-field=evidence]")).to_contain_text("</script><img src=x onerror")
    expect(page.locator("[data-field=log]")).to_have_text("<!--<script></script>")
    expect(page.locator("article h3")).to_contain_text("</script><img src=x onerror")
    assert (page.locator("img, a[href^=javascript]").count(), page.title()) == (0, "Bug reproductions")


def test_ten_thousand_cells_can_be_searched_and_opened(show):
    page = show([raw(version=f"1.{n % 20}", case=f"case-{n // 20}", signature=f"crash {n}!") for n in range(10_000)])
    page.locator("#text").fill("9999!")
    expect(page.locator("#count")).to_have_text("1 of 10000 cells")
    page.locator(".cell:not(.out)").click()
    expect(page.locator("[data-field=signature]")).to_have_text("crash 9999!")
