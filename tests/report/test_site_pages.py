"""The pages of the report, in a real browser."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest
from playwright.sync_api import expect, sync_playwright

from speedcheck.checking import Setting, check
from speedcheck.checking.results import UndecidedReason
from speedcheck.checking.runner import make_unfinished_result
from speedcheck.claims import builtin, select
from speedcheck.cli import main
from speedcheck.report.site import figures, write_site

MARKUP = "<b class='x'>\"a_1\" & {{ 2 }}</b><script>document.title = 1</script>"
CONJECTURES_SOURCE = dedent(f"""
    from speedcheck.checking import Enumerate, NearMiss, claim, le, working

    MARKUP = {MARKUP!r}

    @claim(MARKUP, MARKUP, statement=MARKUP, formula=r"\\text{{<b class='x'>}}",
           by=Enumerate(MARKUP, n=range(5), note=[MARKUP]), near_miss=NearMiss(MARKUP, max_n=0))
    def n_is_small(n, note, max_n=3):
        {MARKUP!r}
        yield working(MARKUP, note)
        yield le(n, max_n, MARKUP)

    @claim("mine.typo", "A typo", statement="", formula=r"\\nonsense <b class='x'>",
           by=Enumerate("a few", n=range(3)), near_miss=NearMiss("it can be 9", max_n=9))
    def n_is_at_most_three(n, max_n=3):
        yield le(n, max_n)
""")
CLAIM_IDS = [
    "speed-priors.thm-2.9",
    "speed-priors.thm-2.12",
    "speed-priors.eq-3.2",
    "speed-priors.eq-5.3",
    "bad-priors.asm-2",
]
SITE_CLAIM_COUNT = len(CLAIM_IDS) + 2  # with the two conjectures
SMALL_FIGURE_OPTIONS = {"priors": {"length": 2, "work": 1000}, "dogma": {"cycles": 5}}
WIDE_VIEWPORT = {"width": 1280, "height": 720}
NARROW_VIEWPORT = {"width": 390, "height": 720}


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """The directory of a report with five claims, two conjectures and two small figures."""
    directory = tmp_path_factory.mktemp("report")
    (directory / "mine.py").write_text(CONJECTURES_SOURCE, encoding="utf-8")
    small_specs = {
        name: replace(figures.FIGURE_SPECS[name], options=options)
        for name, options in SMALL_FIGURE_OPTIONS.items()
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "FIGURE_SPECS", small_specs)
        options = ["-o", str(directory / "site"), "--depth", "quick", "--workers", "1"]
        assert main(["report", *CLAIM_IDS, str(directory / "mine.py"), *options]) == 1
    return directory / "site"


@pytest.fixture(scope="module")
def unchecked_index_path(tmp_path_factory):
    """The path of index.html in a report on every built-in claim, none of which was run."""
    results = [
        make_unfinished_result(claim, UndecidedReason.INTERRUPTED, "interrupted")
        for claim in builtin()
    ]
    return write_site(tmp_path_factory.mktemp("all"), builtin(), results, Setting())


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium. The test is skipped if none is installed."""
    chromium_path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def page(browser):
    """An offline browser page that fails its test on a script error or a failed request."""
    page = browser.new_page(offline=True, viewport=WIDE_VIEWPORT)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("requestfailed", lambda request: errors.append(request.url))
    yield page
    page.close()
    assert errors == []


def open_html_file(page, path, url_suffix=""):
    """Load the file at `path` in `page`, with `url_suffix` as the URL's query and fragment."""
    page.goto(path.as_uri() + url_suffix)


def list_visible_article_ids(page):
    """Return the ids of the visible articles in `page`, in document order."""
    return page.locator("article:visible").evaluate_all("articles => articles.map(a => a.id)")


def get_article(page, article_id):
    """Return the locator of the article in `page` whose id is `article_id`."""
    return page.locator(f'article[id="{article_id}"]')


def get_filter_state(page):
    """Return the URL suffix, the nonempty form values and the visible article ids of `page`."""
    values = page.locator("form [name]").evaluate_all("fields => fields.map(f => f.value)")
    suffix = page.evaluate("location.search + location.hash")
    return suffix, [value for value in values if value], list_visible_article_ids(page)


def test_every_builtin_claim_has_valid_mathml_and_no_raw_notation(page, unchecked_index_path):
    open_html_file(page, unchecked_index_path)
    assert list_visible_article_ids(page) == [claim.id for claim in builtin()]
    assert page.locator("article:not(:has(math)), .invalid-formula, merror").count() == 0
    assert page.locator("math").evaluate_all("formulas => formulas.every(m => m.clientWidth > 10)")
    text = "".join(page.locator("h3, .statement, math").all_text_contents())
    assert re.findall(r".{0,9}[_^\\].{0,9}", text) == []


@pytest.mark.parametrize("viewport", [WIDE_VIEWPORT, NARROW_VIEWPORT])
def test_initial_viewport_shows_papers_and_false_and_proved_statements(
    page, site_directory, viewport
):
    page.set_viewport_size(viewport)
    open_html_file(page, site_directory / "index.html")
    for title in "Agents Using Speed Priors", "Bad Universal Priors":
        expect(page.locator(".totals").get_by_text(title)).to_be_in_viewport()
    expect(page.locator(".overview dd").get_by_text("Theorem 2.12").first).to_be_in_viewport()
    expect(page.locator("dd.proved").get_by_text("Equation 3.2")).to_be_in_viewport()


def test_search_finds_printed_names_authors_and_words_in_any_order(page, unchecked_index_path):
    open_html_file(page, unchecked_index_path)
    claim_ids_by_query = {
        "Proposition 3.3": "speed-priors.prop-3.3",
        "Theorem 6.7": "speed-priors.thm-6.7",
        "theorem 6": "bad-priors.thm-6",
        "Corollary 9": "bad-priors.cor-9",
        "Thm. 2.1": "speed-priors.thm-2.1",
        "Eq. (6.8)": "speed-priors.thm-6.7",
        "bad-priors.lem-1": "bad-priors.lem-1",
    }
    for query, claim_id in claim_ids_by_query.items():
        page.fill("[name=text]", query)
        assert list_visible_article_ids(page) == [claim_id], query
    page.fill("[name=text]", "prior dogmatic")
    assert "bad-priors.thm-7" in list_visible_article_ids(page)
    page.fill("[name=text]", "Leike")
    assert list_visible_article_ids(page) == [
        claim.id for claim in builtin() if claim.id.startswith("bad-priors.")
    ]


def test_filters_combine_and_persist_after_reload(page, site_directory):
    open_html_file(page, site_directory / "index.html")
    page.select_option("[name=paper]", "speed-priors")
    assert list_visible_article_ids(page) == CLAIM_IDS[:4]
    expect(page.locator("section h2:visible")).to_have_count(1)
    page.select_option("[name=verdict]", "proved")
    page.fill("[name=text]", "Equation 3.2")
    state = get_filter_state(page)
    page.reload()
    assert get_filter_state(page) == state
    assert list_visible_article_ids(page) == ["speed-priors.eq-3.2"]


def test_back_forward_and_reload_restore_url_form_and_list(page, site_directory):
    open_html_file(page, site_directory / "index.html")
    actions = [
        lambda: page.select_option("[name=paper]", "speed-priors"),
        lambda: get_article(page, CLAIM_IDS[0]).locator(".permalink").click(),
        lambda: page.select_option("[name=paper]", "bad-priors"),
        lambda: page.locator("[name=text]").press_sequentially("Leike"),
        lambda: page.locator("dd.proved").get_by_text("Equation 3.2").click(),
    ]
    states = [get_filter_state(page)]
    for perform_action in actions:
        perform_action()
        states.append(get_filter_state(page))
    assert states[3] == ("?paper=bad-priors", ["bad-priors"], CLAIM_IDS[4:])
    assert states[5] == ("#speed-priors.eq-3.2", *states[0][1:])
    for expected_state in reversed(states[:-1]):
        page.go_back()
        assert get_filter_state(page) == expected_state
    for expected_state in states[1:]:
        page.go_forward()
        assert get_filter_state(page) == expected_state
        page.reload()
        assert get_filter_state(page) == expected_state


def test_empty_result_shows_a_zero_count_and_reset_restores_the_full_count(page, site_directory):
    open_html_file(page, site_directory / "index.html", "?text=no+such+words")
    expect(page.locator("output")).to_have_text(f"0 of {SITE_CLAIM_COUNT}")
    expect(page.locator("#no-results")).to_be_visible()
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.locator("output")).to_have_text(f"{SITE_CLAIM_COUNT} of {SITE_CLAIM_COUNT}")
    expect(page.locator("#no-results")).to_be_hidden()


def test_filtering_scrolls_to_the_first_result(page, unchecked_index_path):
    open_html_file(page, unchecked_index_path, "#speed-priors.thm-6.7")
    page.select_option("[name=paper]", "bad-priors")
    expect(page.locator("article:visible").first).to_be_in_viewport()


def test_filter_bar_does_not_cover_keyboard_focus(page, unchecked_index_path):
    open_html_file(page, unchecked_index_path, "#speed-priors.thm-6.7")
    get_article(page, "speed-priors.thm-6.7").locator(".permalink").focus()
    key_press_count = 12  # enough to make the page scroll upward
    for _ in range(key_press_count):
        page.keyboard.press("Shift+Tab")
        filter_box = page.locator("form").bounding_box()
        assert page.locator(":focus").bounding_box()["y"] >= filter_box["y"] + filter_box["height"]


def test_erratum_filter_shows_as_many_claims_as_are_marked(page, site_directory):
    open_html_file(page, site_directory / "index.html", "?erratum=any")
    assert CLAIM_IDS[0] in list_visible_article_ids(page)
    visible_count = len(list_visible_article_ids(page))
    assert page.locator(".has-erratum").count() == visible_count
    assert visible_count <= len(CLAIM_IDS)


def test_shadow_verdicts_are_labelled_and_filtered_as_shadows(page, site_directory):
    open_html_file(page, site_directory / "index.html", "#speed-priors.eq-5.3")
    shadow_article = get_article(page, "speed-priors.eq-5.3")
    assert all(
        text.startswith("shadow ") for text in shadow_article.locator(".badge").all_inner_texts()
    )
    expect(shadow_article).to_contain_text("The verdict is about a finite consequence")
    shadow_verdict = shadow_article.locator(".verdict .badge").inner_text()
    for verdict in page.locator("[name=verdict] option").all_inner_texts()[1:]:
        page.select_option("[name=verdict]", verdict)
        assert shadow_article.is_visible() == (verdict == shadow_verdict)


def test_pages_show_omissions_support_and_major_errata(page, tmp_path):
    [claim] = select([CLAIM_IDS[0]])
    result = check(claim, Setting("quick"))
    checks = (*result.checks, replace(result.checks[0], is_support=True))
    errata = [replace(erratum, major=True) for erratum in result.errata]
    result = replace(result, omits="infinite classes", checks=checks, errata=tuple(errata))
    index_path = write_site(tmp_path, [claim], [result], Setting("quick"))
    for name in "errata.html", "index.html":
        open_html_file(page, index_path.with_name(name))
        expect(page.locator(".omits").first).to_have_text("Not checked: infinite classes")
        expect(page.locator(".support").first).to_be_visible()
    expect(page.locator(".coverage").last).to_have_text("support")
    expect(page.locator(".major-errata li")).to_have_count(len(errata))


def test_link_opens_a_claim_that_the_filters_hide(page, site_directory):
    open_html_file(page, site_directory / "index.html", "?paper=bad-priors#speed-priors.thm-2.9")
    article = get_article(page, "speed-priors.thm-2.9")
    expect(article).to_be_in_viewport()
    expect(article.locator(".near-miss").first).to_contain_text("refuted by")
    article.get_by_text("Code", exact=True).click()
    expect(article.locator("pre").first).to_be_visible()


def test_erratum_shows_statement_counterexample_and_repair_and_links_back(page, site_directory):
    open_html_file(page, site_directory / "index.html")
    get_article(page, "speed-priors.thm-2.9").locator(".erratum-link a").click()
    erratum = page.locator("article:target")
    assert erratum.locator("h4").all_text_contents() == ["As printed", "Counterexample", "Repair"]
    # This erratum shares its function with the claim, whose docstring is the repaired statement.
    expect(erratum.locator(".finite-form")).to_have_count(0)
    expect(erratum.locator(".sides")).to_have_text("That would need 1 = 1/2")
    erratum.locator("a[href^=index]").click()
    expect(page.locator("article:target")).to_have_id("speed-priors.thm-2.9")


def test_filter_applies_to_errata_and_their_table_of_contents(page, site_directory):
    open_html_file(page, site_directory / "errata.html", "?text=Theorem+2.9")
    assert list_visible_article_ids(page) == ["speed-priors.thm-2.9:1"]
    page.locator(".errata-contents li:visible a").click()
    expect(page.locator("article:target")).to_have_id("speed-priors.thm-2.9:1")


def test_users_markup_is_shown_as_text(page, site_directory):
    open_html_file(page, site_directory / "index.html", "?verdict=refuted")
    assert list_visible_article_ids(page) == [MARKUP]
    page.locator("article:visible .permalink").click()
    article = page.locator("article:target")
    expect(article.locator(".evidence")).to_have_attribute("open", "")
    assert article.locator("h3, .statement").all_inner_texts() == [MARKUP, MARKUP]
    expect(article.locator(".sides").first).to_have_text("That would need 4 ≤ 3")
    assert (page.locator(".x").count(), page.title()) == (0, "Claims · speedcheck")


def test_surviving_near_miss_and_invalid_latex_are_shown(page, site_directory):
    open_html_file(page, site_directory / "index.html", "#mine.typo")
    article = get_article(page, "mine.typo")
    expect(article.locator(".verdict .badge")).to_have_text("undecided")
    expect(article.locator(".near-miss")).to_contain_text("NOT refuted")
    expect(article.locator(".invalid-formula")).to_contain_text("Unknown command")


def test_figures_load_cite_their_paper_and_have_download_links(page, site_directory):
    open_html_file(page, site_directory / "figures.html")
    widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert [width > 0 for width in widths] == [True] * 2
    expect(page.locator("article")).to_contain_text(["Filan", "Leike"])
    # Each of the two figures has an SVG link and a CSV link.
    links = page.locator("a[download]").all()
    assert [(site_directory / link.get_attribute("href")).is_file() for link in links] == [True] * 4


def test_nothing_overflows_or_is_clipped_on_a_narrow_screen(
    page, site_directory, unchecked_index_path
):
    screen_width = 340
    page.set_viewport_size({"width": screen_width, "height": 700})
    for path in (unchecked_index_path, *site_directory.glob("*.html")):
        open_html_file(page, path)
        page.locator("details").evaluate_all("items => items.forEach(item => item.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == screen_width, path
        assert page.locator(".counterexample, pre").evaluate_all(
            "boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)"
        )


def test_claims_are_readable_without_scripts(browser, site_directory):
    page = browser.new_page(java_script_enabled=False, offline=True)
    open_html_file(page, site_directory / "index.html")
    assert page.locator("article:visible").count() == SITE_CLAIM_COUNT
    assert not page.is_visible("form")


def test_pages_contain_no_host_and_no_local_path(site_directory):
    for path in site_directory.glob("*.html"):
        html = path.read_text("utf-8")
        assert "://" not in html
        assert str(site_directory.parent) not in html
        assert str(Path(__file__).parents[2]) not in html
