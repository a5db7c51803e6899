"""The report in Chromium, opened from disk."""

import shutil

import pytest

from hmmgene.report.page import write_page
from hmmgene.report.table import Sample, summarise

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = "</script><img src=x onerror=document.title=1>$data"
HAS_COLOUR = """(canvas) => canvas.width && canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height).data
    .some((red, i, all) => i % 4 == 0 && Math.abs(red - all[i + 1]) > 40)"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser, results):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request))

    def open_(samples):
        write_page(samples, summarise(samples), results / "report.html")
        page.goto((results / "report.html").as_uri())
        return page

    yield open_
    assert (page.title(), page.locator("img[src=x]").count(), faults) == ("hmmgene report", 0, [])
    page.close()


def assert_drawn(page, *tracks):
    """Each of these tracks of the genome view gets some colour."""
    for track in tracks:
        canvas = page.locator(".igv-viewport", has=page.get_by_text(track, exact=True))
        canvas = canvas.locator("canvas")
        assert any(canvas.evaluate(HAS_COLOUR) or page.wait_for_timeout(100) for _ in range(100))


def test_names_stay_text_and_every_panel_shows(open_report, sample):
    page = open_report(
        [sample(MARKUP), sample("human", "cpg"), Sample("bad", {}, {}, [MARKUP], [])]
    )
    expect(page.locator("#samples td:first-child")).to_have_text(["bad", MARKUP, "human"])
    expect(page.locator("#samples tr.failed")).to_contain_text(f"failed: {MARKUP}")
    for title in ("Gene length", "each gene", "Motifs before", "Island length", "expected CpG"):
        assert page.locator("figure", has_text=title).locator("rect.all").count() > 1

    expect(page.locator("#view-note")).to_have_text(f"{MARKUP}, whole.")
    assert_drawn(page, "genes", "P(coding.forward)", "P(coding.reverse)")
    page.locator(".igv-viewport", has_text="genes").click(position={"x": 250, "y": 12})
    expect(page.locator("#browser pre")).to_contain_text("c<img/src=x")

    page.get_by_role("cell", name="human").click()
    expect(page.locator("#view-note")).to_have_text("human, whole.")
    assert_drawn(page, "cpg", "P(cpg)")


def test_many_samples_can_be_sorted_filtered_and_opened(open_report, sample, results):
    samples = [sample(f"s{number}", genes=4000 + number) for number in range(300)]
    page = open_report([*samples, sample("odd", genes=900)])
    names = page.locator("#samples td:first-child")
    expect(names).to_have_count(25)
    expect(page.locator("td.outlier")).to_have_text("900")
    for first in ("odd", "s299"):
        page.get_by_role("button", name="Genes").click()
        expect(names.first).to_have_text(first)
    page.get_by_role("button", name="Next").click()
    expect(names.first).to_have_text("s274")
    page.get_by_label("Samples to show").select_option("outlier")
    expect(names).to_have_text(["odd"])
    page.get_by_label("Samples to show").select_option("")
    page.get_by_label("Find a sample").fill("S123")
    names.click()

    expect(page.locator("#view-note")).to_contain_text("s123 is not stored in this page")
    page.locator("#folder").set_input_files(results)
    expect(page.locator("#view-note")).to_have_text("s123, whole.")
    assert_drawn(page, "genes", "P(coding.forward)", "P(coding.reverse)")
