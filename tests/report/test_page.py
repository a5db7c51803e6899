"""The report in Chromium, opened from disk and from a server."""

import functools
import http.server
import os
import re
import shutil
import threading

import pytest

from hmmgene.report import excerpts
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
        path, is_root = shutil.which("chromium"), os.geteuid() == 0
        yield driver.chromium.launch(executable_path=path, chromium_sandbox=not is_root)


@pytest.fixture(scope="module")
def server(results):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=results)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def open_report(browser, results, server):
    """Any request for another host is stopped, and fails the test."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("pageerror", faults.append)
    page.route(
        lambda url: url.startswith("http") and not url.startswith(server),
        lambda route: (faults.append(route.request.url), route.abort()),
    )

    def open_(samples, served=False):
        write_page(samples, summarise(samples), results / "report.html")
        page.goto(f"{server}report.html" if served else (results / "report.html").as_uri())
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


def search(page, text, place=None):
    box = page.locator(".igv-search-input")
    box.fill(text)
    box.press("Enter")
    if place:
        expect(box).to_have_value(re.compile(place))


def click_feature(page):
    """In the middle of the view, in the first or the second row. Returns the popup's fields."""
    track = page.locator(".igv-viewport", has=page.get_by_text("genes", exact=True))
    assert_drawn(page, "genes")
    popup = page.locator("#browser pre:visible")
    for y in (12, 42):
        track.click(position={"x": track.bounding_box()["width"] / 2, "y": y}, force=True)
        # igv.js first waits for a double click. The page's own timer keeps pace on a busy machine.
        page.evaluate("new Promise((resolve) => setTimeout(resolve, 600))")
        if popup.count():
            break
    return dict(line.split(": ", 1) for line in popup.inner_text().splitlines())


def test_names_stay_text_and_every_panel_shows(open_report, sample):
    page = open_report(
        [sample(MARKUP), sample("human", "cpg"), Sample("bad", {}, {}, [MARKUP], [])]
    )
    expect(page.locator("#samples td:first-child")).to_have_text(["bad", MARKUP, "human"])
    expect(page.locator("#samples tr.failed")).to_contain_text(f"failed: {MARKUP}")
    for title in ("Gene length", "each gene", "Motifs before"):
        assert page.locator("figure", has_text=title).locator("rect.all").count() > 1
    expect(page.locator("figure", has_text="Island length")).to_have_count(0)
    expect(page.locator("#notes")).to_contain_text("Not checked for outliers")

    expect(page.locator("#view-note")).to_have_text(f"{MARKUP}, whole.")
    assert_drawn(page, "genes", "P(coding.forward)", "P(coding.reverse)")
    search(page, "c<img/src=x/onerror=document.title=1>;%_2", r":[\d,]+-[\d,]+$")
    assert click_feature(page)["name"] == "c<img/src=x/onerror=document.title=1>;%_2"

    page.get_by_role("cell", name="human").click()
    expect(page.locator("#view-note")).to_have_text("human, whole.")
    assert_drawn(page, "cpg", "P(cpg)")
    expect(page.locator("figcaption").first).to_have_text("Island length (bases)")


def test_samples_of_many_contigs_open_and_can_be_searched(open_report, sample):
    page = open_report([sample(name) for name in ("draft", "mixture", "mammal")])
    for name in ("mammal", "mixture", "draft"):
        page.get_by_role("cell", name=name).click()
        expect(page.locator("#chosen")).to_have_text(name)
        expect(page.locator("#chosen")).to_be_in_viewport()
        expect(page.locator("#view-note")).to_have_text(f"{name}, whole.")
        assert_drawn(page, "genes")
    search(page, "3_2", "^3:")
    fields = click_feature(page)
    assert (fields["name"], fields["strand"] in "+-") == ("3_2", True)
    assert 0.5 < float(fields["probability"]) <= 1
    assert not any("nbsp" in value or key.endswith(":") for key, value in fields.items())
    search(page, "10,000", "^3:7,500-12,500$")
    search(page, "2", "^2:1-20,000$")
    search(page, "BRCA1")
    expect(page.locator("#view-warning")).to_contain_text("no gene, contig or position “BRCA1”")


def test_what_is_not_loaded_says_so_and_the_place_is_kept(
    open_report, sample, results, monkeypatch
):
    monkeypatch.setattr(excerpts, "EXCERPT_BASES", 5000)
    page = open_report([sample("draft")])
    expect(page.locator("#view-note")).to_contain_text("holds 6,000 of its 60,000 bases")
    expect(page.locator("#view-warning")).to_be_hidden()
    search(page, "3_2")
    expect(page.locator("#view-warning")).to_contain_text("not in the part of the sample")
    search(page, "1:12,001-18,000")
    expect(page.locator("#view-warning")).to_contain_text("region is not loaded")
    page.locator("#folder").set_input_files(results)
    expect(page.locator("#view-note")).to_have_text("draft, whole.")
    expect(page.locator(".igv-search-input")).to_have_value("1:12,001-18,000")
    expect(page.locator("#view-warning")).to_be_hidden()
    assert_drawn(page, "genes")

    page = open_report([sample("draft")], served=True)
    expect(page.locator("#view-note")).to_have_text("draft, whole.")
    search(page, "3_2", "^3:")


def test_every_kind_of_feature_and_contamination_are_shown(
    open_report, sample, every_kind, tmp_path
):
    shutil.copy(every_kind / "kinds.genes.gff3", tmp_path)
    (tmp_path / "kinds.contigs.tsv").write_text(
        "contig\tlength\tgc_percent\tkind\tprobability\tgenes\nc\t4000\t41\teukaryote\t0.98\t1\n"
    )
    mixed = sample("kinds", bases=4000)._replace(folders={"genes": tmp_path})
    mixed.summaries["genes"] |= {
        "mode": "prokaryote",
        "files": ["kinds.contigs.tsv", "kinds.genes.gff3"],
        "contig_kinds": {"eukaryote": {"contigs": 1, "bases": 1000}, "prokaryote": {}},
    }
    page = open_report([mixed])
    expect(page.locator("#notes")).to_contain_text(
        "contamination: 25.00% of the bases, in 1 contig"
    )
    expect(page.locator("#odd-contigs tbody td").nth(2)).to_have_text("0.98")
    for label in ("RNA gene", "broken gene", "CRISPR array"):
        expect(page.locator("#kinds")).to_contain_text(label)
    expect(page.locator("#kinds")).not_to_contain_text("Island")
    search(page, "trna-ala", "^c:301-1,200$")
    assert click_feature(page)["product"] == "tRNA-Ala"
    search(page, "2601-2800", "^c:2,601-2,800$")
    fields = click_feature(page)
    assert (fields["name"], fields["this exon's probability"]) == ("c_4.t1", "0.75")


def test_many_samples_can_be_sorted_filtered_and_opened(open_report, sample, results):
    samples = [sample(f"s{number}", genes=4000 + number) for number in range(300)]
    page = open_report([*samples, sample("odd", genes=900)._replace(warnings=["short"])])
    names = page.locator("#samples td:first-child")
    expect(names).to_have_count(25)
    expect(page.locator("td.outlier")).to_have_text("900")
    note = "Genes: 900, where 4,149 is typical of the 301 samples with genes in "
    expect(page.locator("#notes")).to_contain_text(note)
    for first in ("odd", "s299"):
        page.get_by_role("button", name="Genes", exact=True).click()
        expect(names.first).to_have_text(first)
    page.get_by_role("button", name="Next").click()
    expect(names.first).to_have_text("s274")
    for choice in ("outlier", "warning"):
        page.get_by_label("Samples to show").select_option(choice)
        expect(names).to_have_text(["odd"])
    page.get_by_label("Samples to show").select_option("")
    page.get_by_label("Find a sample").fill("S123")
    names.click()

    expect(page.locator("#view-note")).to_contain_text("s123 is not stored in this page")
    page.locator("#folder").set_input_files(results)
    expect(page.locator("#view-note")).to_have_text("s123, whole.")
    assert_drawn(page, "genes", "P(coding.forward)", "P(coding.reverse)")
