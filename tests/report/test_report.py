import html
import itertools
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.report.chart import PLOT, cost_chart
from steps_py.report.examples import examples
from steps_py.report.publish import publish
from steps_py.report.settings import ScoringSettings
from steps_py.report.timeline import LEAST_SCALE
from steps_py.scoring.der import DiarisedSet, score_session
from steps_py.scoring.results import score_systems
from steps_py.scoring.sessions import SessionPair

ATTACK = "<script>alert(1)</script>"

# The report runs no script, so a page around it asks the questions. Media that is loading delays `load`.
INSPECTOR = """<iframe src="report.html" width="1200" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    text: page.body.innerText,
    scripts: all("script").length,
    addresses: all("[src], [href]").map(e => (e.getAttribute("src") ?? e.getAttribute("href")).slice(0, 5)),
    images: all("img").map(e => e.naturalWidth),
    durations: all("audio").map(e => e.duration),
    deleted: all("details[open] article").map(e => [...e.querySelectorAll("del")].map(d => d.textContent)),
    points: all("svg circle").length,
    lanes: all(".timeline li").map(e => e.textContent),
    turns: all(".turns").map(e => e.getBBox()).map(box => [box.x, box.width]),
    unscored: all(".unscored").map(e => e.getBBox().x),
    scrolls: all(".timeline div").map(e => e.scrollWidth > e.clientWidth),
    overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  });
};
</script>"""


@pytest.fixture
def inspect(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_CHROMIUM") else pytest.skip)("needs Chromium")

    def run(folder):
        (folder / "inspector.html").write_text(INSPECTOR)
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
        flags += " disable-component-update allow-file-access-from-files dump-dom"
        command = [
            browser,
            *(f"--{flag}" for flag in flags.split()),
            f"--user-data-dir={tmp_path / 'profile'}",
        ]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
        page = (folder / "inspector.html").as_uri()
        dom = subprocess.run([*command, page], capture_output=True, text=True, check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))

    return run


def test_the_report_works_offline_in_a_browser(decoded, inspect, tmp_path):
    text = f"{ATTACK} could you pass salt"
    decodes = [decoded("raw", lambda n: 2, cpu=0, text=text), decoded(ATTACK, lambda n: 0, cpu=3, text=text)]
    publish(decodes, tmp_path / "exp", f"Parties in {ATTACK}", ScoringSettings(examples=3))
    page = inspect(tmp_path / "exp")
    assert page["scripts"] == 0 and f"Parties in {ATTACK}" in page["text"]
    assert text in page["text"] and page["deleted"] == [["alert(1)", "could"], []]
    assert all(address == "data:" or address.startswith("#") for address in page["addresses"])
    assert page["images"] == [400] * 6
    assert page["durations"] == pytest.approx([1] * 6, abs=0.15)
    assert page["points"] == 2 and not page["overflow"]
    for words in ("40.00", "40.0 to 40.0", "by room", "kitchen", "overlapped"):
        assert words in page["text"]
    assert not re.search(r"(?<!\\)<script", (tmp_path / "exp" / "RESULTS.md").read_text())


def test_the_timeline_puts_found_turns_below_the_true_ones(decoded, inspect, tmp_path):
    true = [Segment("ann", 10, 20), Segment("bob", 500, 600)]
    found = [Segment(ATTACK, 12, 20), Segment("S07-one", 500, 550), Segment("spare", 100, 105)]
    session = score_session(SessionPair("S07", true, found), {"S07": [(0, 580)]}, stretch_s=30)
    one = decoded("raw", lambda n: 1)
    diarisation = DiarisedSet("dev", "auto", [session])
    system = replace(one.system, metric="tcpWER", stretch_s=6, diarisation=diarisation)
    publish([one._replace(system=system)], tmp_path / "exp", "Tones", ScoringSettings(examples=1))
    page = inspect(tmp_path / "exp")
    assert page["scripts"] == 0 and page["lanes"] == ["ann", ATTACK, "bob", "one", "spare"]
    seconds = [[pixels / LEAST_SCALE for pixels in turn] for turn in page["turns"]]
    assert seconds == [[10, 10], [12, 8], [500, 100], [500, 50], [100, 5]]
    assert page["unscored"] == [580 * LEAST_SCALE] and page["scrolls"] == [True] and not page["overflow"]
    assert page["durations"] == pytest.approx([1], abs=0.15)
    for words in ("tcpWER on dev", f"DER {session.total.der:.2f}%", "3 / 2", "4 stretches, which is too few"):
        assert words in page["text"]


def test_examples_span_the_overlap_and_ignore_the_errors(decoded):
    good, bad = score_systems([decoded("a", lambda n: 0), decoded("b", lambda n: n % 5)])
    chosen = [example.reference for example in examples([good], 4, Runner())]
    assert [reference.overlap for reference in chosen] == [0, 0.2, 0.5, 1]
    assert [example.reference.id for example in examples([bad], 4, Runner())] == [
        reference.id for reference in chosen
    ]


def test_crowded_labels_stay_apart_and_inside_the_chart(decoded):
    decodes = [decoded(f"a_long_front_end_{k}", lambda n, k=k: (n + k) % 5, cpu=k // 3) for k in range(18)]
    marks = cost_chart(list(score_systems(decodes))).marks
    assert not any(a.label.shared_area(b.label) > 1 for a, b in itertools.combinations(marks, 2))
    assert all(PLOT.left <= mark.label.left and mark.label.right <= PLOT.right for mark in marks)


def test_the_chart_marks_what_nothing_cheaper_beats(decoded):
    costs = {"raw": (4, 0), "dear": (3, 50), "cheap": (2, 1), "best": (1, 90), "worn": (0, None)}
    systems = score_systems(decoded(name, lambda n, k=k: k, cpu=cpu) for name, (k, cpu) in costs.items())
    unbeaten = {mark.system.frontend: mark.unbeaten for mark in cost_chart(list(systems)).marks}
    assert unbeaten == {"raw": True, "cheap": True, "dear": False, "best": True}
