"""report.html in Chromium."""

import io
import os
import re
import shutil
from dataclasses import replace

import pypdf
import pytest
from playwright.sync_api import sync_playwright

from steps_py.core.segment import Segment
from steps_py.report.frontends import Frontend, SweepPoint
from steps_py.report.publish import publish
from steps_py.report.settings import ScoringSettings
from steps_py.report.timeline import LEAST_SCALE
from steps_py.scoring.der import DiarisedSet, score_session
from steps_py.scoring.sessions import SessionPair

ATTACK = "<script>alert(1)</script>"
LONG = "paper_wpe_rnmf_beamformit@wpe.taps=20@beamformit.scroll_size=250"
OVERFLOWS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_CHROMIUM") else pytest.skip)("needs Chromium")
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=flags, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def view(browser, tmp_path):
    """Publishes decodes and opens their report. No page may raise an error."""
    page, errors = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)

    def view(decodes, corpus="Tones", examples=2, **more):
        publish(decodes, tmp_path / "exp", corpus, ScoringSettings(examples=examples), **more)
        page.goto((tmp_path / "exp/report.html").as_uri())
        return page

    yield view
    page.close()
    assert not errors


@pytest.fixture
def full(decoded, view):
    """Dev and eval, a retrained model, a sweep and long names."""
    errors = {"worn": 0, "raw": 4, "gss": 2, LONG: 3}
    decodes = [
        decoded(name, lambda n, k=k: k + (k and n % 2), set=set_name, model=model, cpu=4 - k if k else None)
        for set_name in ("dev", "eval")
        for model in ("gmm", "tdnn_wpe_joined")
        for name, k in errors.items()
    ]
    swept = [
        Frontend(name, "Swept.", point=SweepPoint("wpe", {"wpe.taps": n}))
        for n, name in enumerate(["gss", LONG])
    ]
    return view(decodes, retrained_from={"tdnn_wpe_joined": "gmm"}, frontends=swept)


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")


def durations(page):
    page.wait_for_function("() => [...document.querySelectorAll('audio')].every(audio => audio.readyState)")
    return each(page, "audio", "e.duration")


def test_the_report_works_offline_and_names_stay_text(decoded, view, tmp_path):
    text = f"{ATTACK} could you pass salt"
    decodes = [decoded("raw", lambda n: 2, cpu=0, text=text), decoded(ATTACK, lambda n: 0, cpu=3, text=text)]
    page = view(decodes, f"Parties in {ATTACK}", 3, frontends=[Frontend(ATTACK, ATTACK)])
    shown = page.inner_text("body")
    assert page.locator("script").count() == 1 and f"Parties in {ATTACK}" in shown and text in shown
    deleted = each(page, "details[open] .take", "[...e.querySelectorAll('del')].map(d => d.textContent)")
    assert deleted == [[], ["alert(1)", "could"]]
    addresses = each(page, "[src], [href]", "e.getAttribute('src') ?? e.getAttribute('href')")
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert each(page, "img", "e.naturalWidth") == [800] * 6
    assert durations(page) == pytest.approx([1] * 3, abs=0.15)
    assert page.locator(".mark").count() == 2 and not page.evaluate(OVERFLOWS)
    for words in ("40.00", "40.0 to 40.0", "by room", "kitchen", "overlapped"):
        assert words in shown
    assert not re.search(r"(?<!\\)<script", (tmp_path / "exp" / "RESULTS.md").read_text())


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_portrait_page_has_every_figure_with_its_bars_and_shading(full, paper):
    shown = full.inner_text("#wer")
    pages = pypdf.PdfReader(io.BytesIO(full.pdf(format=paper))).pages
    printed = "".join("".join(page.extract_text() for page in pages).split())
    for figure in ("p<0.001", "0.0200", "CPU", "gmm:+0.00"):
        assert printed.count(figure) >= "".join(shown.split()).count(figure) > 0
    drawn = b"".join(page.get_contents().get_data() for page in pages)
    assert re.search(rb"\.886\d* \.345\d* \.235\d* rg", drawn)  # the red of the shading
    assert re.search(rb"\.184\d* \.372\d* \.815\d* rg", pages[0].get_contents().get_data())  # the bars' blue
    full.emulate_media(media="print")
    full.set_viewport_size({"width": 700, "height": 900})  # A4 within its margins
    assert not full.evaluate(OVERFLOWS)


@pytest.mark.parametrize("width", [375, 640, 900])
def test_a_narrow_window_keeps_names_beside_their_figures_and_charts_readable(full, width):
    full.set_viewport_size({"width": width, "height": 800})
    each(full, ".scrolls", "e.scrollLeft = 10000")
    row = full.locator("#wer tbody tr").nth(1)
    name, last = (cell.bounding_box() for cell in (row.locator("th"), row.locator("td").last))
    assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] < last["x"] + last["width"] <= width
    assert (
        min(
            each(
                full,
                ".chart text:not([transform])",
                "e.getScreenCTM().a * e.getBBox().height",
            )
        )
        >= 11
    )
    assert not full.evaluate(OVERFLOWS)


def test_dev_and_eval_each_have_a_verdict_and_worn_takes_no_part_in_the_shading(full):
    verdicts = full.locator(".verdict p").all_inner_texts()
    assert [text.split(",")[0] for text in verdicts[:4]] == ["On dev", "On dev", "On eval", "On eval"]
    table = "#conditions figure:first-child"
    shades = each(full, f"{table} tbody:first-of-type td", "+e.style.getPropertyValue('--shade')")
    assert (min(shades), max(shades)) == (0, 1)
    apart = full.locator(f"{table} tbody:last-of-type")
    assert "worn (close-talk reference)" in apart.inner_text() and not apart.locator(".shaded").count()
    assert full.locator(".sweep").count() == 4 and full.locator(".sweep circle").count() == 8


def test_switching_front_ends_keeps_the_position_and_one_clip_plays_at_a_time(full):
    each(full, ".example", "e.open = true")
    durations(full)
    first, second = full.locator(".example").all()
    player = first.locator("audio")
    first.locator("input").first.click()
    player.evaluate(
        "a => { a.currentTime = 0.5; a.defaultPlaybackRate = a.playbackRate = 0.0625; return a.play(); }"
    )
    full.keyboard.press("ArrowDown")
    durations(full)
    position, paused, source, name = player.evaluate("a => [a.currentTime, a.paused, a.src, a.ariaLabel]")
    assert position >= 0.5 and not paused and name == f"{LONG}: could you pass the salt"
    assert source == first.locator("input").nth(1).get_attribute("data-audio")
    spectrogram = first.locator(".spectrogram:visible")
    assert all(text in spectrogram.inner_text() for text in (LONG, "4 kHz", "0.4 s"))
    assert spectrogram.bounding_box()["width"] > 800
    second.locator("audio").evaluate("audio => audio.play()")
    assert player.evaluate("audio => audio.paused")


def test_a_few_tab_stops_pass_an_utterance_however_many_front_ends_it_has(decoded, view):
    page = view([decoded(f"chain{k}", lambda n: 1) for k in range(18)])
    durations(page)
    page.locator(".example summary").first.focus()
    for _ in range(9):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.tagName") == "SUMMARY":
            return
    pytest.fail("still within the first utterance")


def test_a_single_row_of_a_pretrained_recogniser_makes_a_whole_page(decoded, view):
    one = decoded("gss", lambda n: 1, set="eval", model="hf:nvidia/parakeet-ctc-0.6b", cpu=4)
    page = view([one._replace(system=replace(one.system, norm="english"))])
    assert "under hf:nvidia/parakeet-ctc-0.6b: gss has 20.00% WER." in page.inner_text(".verdict")
    assert each(page, "#wer thead th:not(.name)", "e.textContent") == ["WER %", "95% interval", "CPU"]
    assert all(each(page, "nav a", "!!document.querySelector(e.hash)")) and not page.locator(".chart").count()
    assert durations(page) == pytest.approx([1, 1], abs=0.15)
    page.set_viewport_size({"width": 375, "height": 700})
    assert not page.evaluate(OVERFLOWS)


def test_the_timeline_puts_found_turns_below_the_true_ones(decoded, view):
    true = [Segment("ann", 10, 20), Segment("bob", 500, 600)]
    found = [Segment(ATTACK, 12, 20), Segment("S07-one", 500, 550), Segment("spare", 100, 105)]
    session = score_session(SessionPair("S07", true, found), {"S07": [(0, 580)]}, stretch_s=30)
    one = decoded("raw", lambda n: 1)
    diarisation = DiarisedSet("dev", "auto", [session])
    system = replace(one.system, metric="tcpWER", stretch_s=6, diarisation=diarisation)
    page = view([one._replace(system=system)], examples=1)
    assert each(page, ".timeline li", "e.textContent") == ["ann", ATTACK, "bob", "one", "spare"]
    turns = each(page, ".turns", "[e.getBBox().x, e.getBBox().width]")
    seconds = [[pixels / LEAST_SCALE for pixels in turn] for turn in turns]
    assert seconds == [[10, 10], [12, 8], [500, 100], [500, 50], [100, 5]]
    assert each(page, ".unscored", "e.getBBox().x") == [580 * LEAST_SCALE]
    assert each(page, ".timeline div", "e.scrollWidth > e.clientWidth") == [True]
    assert page.locator("script").count() == 1 and not page.evaluate(OVERFLOWS)
    assert durations(page) == pytest.approx([1], abs=0.15)
    for words in ("tcpWER on dev", f"DER {session.total.der:.2f}%", "3 / 2", "4 stretches, which is too few"):
        assert words in page.inner_text("body")
