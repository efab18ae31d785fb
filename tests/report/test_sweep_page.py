"""A sweep's page: the HTML in headless Firefox, and the Markdown through a parser."""

import re

import pytest
from markdown_it import MarkdownIt
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from orchestrator.report import sweep_pages
from orchestrator.store.sweep import Sweep, SweptIssue
from tests.support.browser import Browser
from tests.support.command import wait_until

HOSTILE = '<img src=x onerror=alert(1)> </pre></details><script>alert(2)</script> [a](b) @all "'
REPLY = "**Reproduced.** With `shelf`:\n\n```python\nif a < b:\n    print('é')\n```\n"


def issue(number, title, state, **more):
    url = f"https://github.com/owner/shelf/issues/{number}"
    more = {"url": url, "finished": True, "was": state, "reply": f"Reply {number}", **more}
    return SweptIssue(id=str(number), title=title, state=state, **more)


SWEEP = Sweep(issues=(), source="owner/shelf", is_first=False).holding(
    [
        issue(9, "Rows vanish", "fixed", fixed_in={"shelf": "1.10.0"}, likeness="a", reply=REPLY),
        issue(10, "A crash", "gone", fixed_in={"shelf": "1.9.0"}, was="still_there"),
        issue(100, "Zero width", "fixed", fixed_in={"shelf": "1.2.0"}),
        issue(11, "Totals", "still_there", finding="The bug: `KeyError: 3`.", likeness="a"),
        issue(12, "Help", "untested", questions=["Could you post a whole program?"]),
        issue(13, HOSTILE, "changed", finding=HOSTILE, reply=HOSTILE, url="javascript:alert(3)"),
    ]
)


@pytest.fixture(scope="module")
def browser(shared_home):
    with Browser(shared_home) as browser:
        yield browser


@pytest.fixture
def page(browser, tmp_path):
    (path := tmp_path / "page.html").write_text(sweep_pages.html(SWEEP), "utf-8")
    browser.get(path.as_uri())
    yield browser
    assert browser.trouble() == []


def test_it_leads_with_the_news_and_links_each_issue(page):
    assert [" ".join(each.split()) for each in page.visible("h2")] == [
        "Since the last sweep",
        "Can be closed 3",
        "Changed 1",
        "Still there 1",
        "Needs its reporter 1",
        "Likely duplicates",
    ]
    assert page.visible("#news li") == ["#10 A crash: was still there, and is gone in shelf 1.9.0"]
    assert "Ask: Could you post a whole program?" in page.visible("#reporter p")
    assert page.visible("#alike li") == ["#9, #11"]
    links = [each.get_attribute("href") for each in page.all("tbody th a")]
    assert links == [f"https://github.com/owner/shelf/issues/{n}" for n in (9, 100, 10, 11, 12)]


def test_a_column_sorts_numbers_and_versions_by_their_value(page):
    number, _, _, release = page.all("#closable thead button")
    number.click()
    assert page.visible("#closable tbody th") == ["#9", "#10", "#100"]
    release.click()
    assert page.visible("#closable tbody th") == ["#100", "#10", "#9"]
    release.click()
    assert page.visible("#closable tbody th") == ["#9", "#10", "#100"]
    assert page.one("[aria-sort=descending]").text == "Fixed in"


def test_filters_hide_issues_and_a_link_to_a_hidden_one_brings_it_back(page):
    Select(page.labelled("State")).select_by_visible_text("fixed")
    assert page.visible("tbody th") == ["#9", "#100"]
    page.labelled("Filter").send_keys("rows 1.10")
    assert (page.visible("tbody th"), page.visible("#count")) == (["#9"], ["1 of 6 issues"])
    assert len(page.visible(".issues h2")) == 1
    page.one("#closable .found p a").click()
    assert len(page.visible("tbody th")) == 6
    assert page.one(":target th").text == "#11"


def test_a_reply_is_copied_as_it_was_written(page):
    button = page.all(".copy")[0]
    button.click()
    wait_until(lambda: button.text == "Copied")
    page.execute_script("document.body.prepend(document.createElement('textarea'))")
    page.one("textarea").send_keys(Keys.CONTROL, "v")
    assert page.one("textarea").get_property("value") == REPLY


def test_a_strangers_text_stays_text(page):
    assert page.visible("#changed .title") == page.visible("#changed .found > p") == [HOSTILE]
    assert page.one("#changed .reply").get_property("textContent") == HOSTILE
    assert (page.all("img, #changed a"), len(page.all("script"))) == ([], 1)


def test_in_markdown_too():
    rendered = MarkdownIt().render(sweep_pages.markdown(SWEEP))
    assert not re.search("<img|<script|@all\\b.*<code", rendered.partition("<h2>Replies")[0])
    assert "<img" not in rendered
    assert set(re.findall(r'href="([^"]*)/\d+"', rendered)) == {
        "https://github.com/owner/shelf/issues"
    }
    assert rendered.count("href=") == rendered.count('href="https://github.com/')
    fences = [each.content for each in MarkdownIt().parse(sweep_pages.markdown(SWEEP))]
    assert REPLY in fences


def test_the_markdown_loses_replies_before_it_loses_an_issue():
    many = SWEEP.holding(issue(number, "Long", "gone", reply="x" * 50_000) for number in range(30))
    text = sweep_pages.markdown(many)
    assert len(text.encode()) <= sweep_pages.LIMIT
    assert (text.count("**gone**"), "Cut short here" in text) == (30, True)
