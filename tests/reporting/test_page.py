"""The figures and the page of one run, whose names try to be markup, formulas and paths."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.conftest import run_recoexp
from tests.planted import write_config

SCRIPT = "<script>document.title='x'</script>"
LABELS = [SCRIPT, r"$\nosuch{$ [bold]", "=1+1", "_hidden"]
PROBE = """<iframe src="results/study/report.html"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  document.querySelector("pre").textContent = JSON.stringify({
    widths: [...page.images].map(image => image.naturalWidth),
    scripts: page.scripts.length,
    cells: [...page.querySelectorAll("td")].map(cell => cell.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};</script><style>iframe { width: 360px }</style>"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    names = ["bias", "mean", "item_mean", "user_mean"]
    write_config(
        folder,
        datasets=[{"path": "ratings.csv", "name": "../$x$"}],
        methods=[{"name": n, "label": label} for n, label in zip(names, LABELS, strict=True)],
        grid={"n": [20, 40], "m": 20, "density": 0.4, "around": {"n": 20, "m": 20, "density": 0.4}},
        figures={"formats": ["png", "pdf"]},
    )
    env = {"PYTHONHASHSEED": "1"}  # a redrawing below has another, and so another order of sets
    return folder, run_recoexp("run", "study.yaml", "--jobs", 1, cwd=folder, env=env)


def figures(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


def test_names_stay_text_in_the_terminal_the_tables_and_the_paths(run):
    folder, done = run
    assert all(label in done.stdout for label in LABELS)
    assert ",'=1+1," in (folder / "results/study/fits.csv").read_text()
    drawn = list(folder.rglob("*.p[dn][fg]"))
    assert len(drawn) == 10
    assert {path.parent for path in drawn} == {folder / "results/study/figures"}


def test_the_page_has_the_terminals_findings_and_refers_to_no_other_file(run):
    folder, done = run
    page = (folder / "results/study/report.html").read_text("utf-8")
    findings = re.findall("<li><strong>(.*?)</strong>(.*?)</li>", page)
    findings = [html.unescape(f"../$x$: {headline}{rest}".strip()) for headline, rest in findings]
    assert findings == re.findall("^- (.*)$", done.stdout, re.M) != []
    assert set(re.findall(r'src="(.{5})', page)) == {"data:"}
    links = re.findall(r'href="(.*?)"', page)
    assert len(links) > 4 and all(f'id="{link.removeprefix("#")}"' in page for link in links)


def test_the_page_opens_with_the_figure_and_the_findings_and_ends_with_the_method(run):
    page = (run[0] / "results/study/report.html").read_text("utf-8")
    assert re.findall("<h2.*?>(.*?)</h2>", page)[0] == "Findings on ../$x$"
    assert re.search("<code>(.*?)</code>", page)[1] == "curve"
    assert page.index("<img") < page.index("<h2")
    method = re.findall("<p>(.*?)</p>", page, re.S)[-1]
    assert "n = 20 or 40; m = 20; density = 0.4, varied one at a time" in method
    assert "=1+1 (item_mean)" in method


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_loads_every_image_and_shows_a_script_as_text(run, tmp_path):
    (run[0] / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (os.geteuid() == 0)
    options = [f"--user-data-dir={tmp_path}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), *options]
    dom = subprocess.run(
        [*command, (run[0] / "probe.html").as_uri()], capture_output=True, text=True, timeout=200
    ).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))
    assert len(seen["widths"]) == 5 and min(seen["widths"]) > 500
    assert seen["scripts"] == 0 and SCRIPT in seen["cells"]
    assert seen["overflow"] == 0


def test_figures_are_the_same_bytes_from_the_csvs_alone_under_any_settings(run, tmp_path, recoexp):
    source, copy = run[0] / "results/study", tmp_path / "copy"
    copy.mkdir()
    for name in ("manifest.json", "fits.csv", "timings.csv", "fidelity.csv", "own_size.csv"):
        shutil.copy(source / name, copy)
    settings = "font.size: 30\nlines.linewidth: 9\nsavefig.dpi: 20\nsavefig.bbox: tight\n"
    settings += "backend: TkAgg\ntext.usetex: True\naxes.formatter.use_locale: True\n"
    (tmp_path / "matplotlibrc").write_text(settings)
    recoexp(
        "report",
        "copy",
        env={"LC_ALL": "C", "DISPLAY": "", "MPLBACKEND": "svg", "PYTHONHASHSEED": "3"},
    )
    assert figures(copy) == figures(source)
    assert (copy / "summary.csv").read_bytes() == (source / "summary.csv").read_bytes()


def test_the_page_states_the_designs_limits_and_that_three_gaps_are_matched(run):
    page = (run[0] / "results/study/report.html").read_text("utf-8")
    assert "Limits of this design" in page and "spread evenly" in page
    assert "calibrated on bias, als and knn" in page
