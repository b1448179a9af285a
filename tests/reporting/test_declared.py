"""The figures and tables that a config declares, and how they go into a paper."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.text import Text
from PIL import Image

import recoexp
from recoexp.reporting import fonts
from recoexp.reporting.canvas import DPI, drawn
from recoexp.reporting.method_text import paragraph
from recoexp.reporting.styles import method_styles
from tests.conftest import ROOT, run_recoexp
from tests.execution.lab import slow
from tests.planted import planted_matrix, thinned, write_config
from tests.reporting.planted import centre_of

ODD = "a_b 5% & $1 #2"
GRID = {"n": [20, 40], "m": 20, "density": [0.3, 0.6]}
FIGURE = {"name": "d", "x": "density", "at": {"n": 40}, "relative_to": "bias", "width": "8cm"}
TABLE = {"name": "main", "columns": "density", "at": {"n": 40}, "metric": "mae"}
KEYS = {
    "grid": GRID,
    "methods": ["mean", "bias", "item_mean"],
    "metrics": ["mae", "rmse"],
    "completion": "bias",
    "holdout": {"repeats": 5},
    "figures": {"formats": "pdf", "extra": [FIGURE], "names": {"item_mean": ODD}},
    "tables": [TABLE, {"name": "cost", "metric": ["mae", "seconds"]}],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("declared")
    write_config(folder, **KEYS)
    run_recoexp("run", "study.yaml", "--out", "out", cwd=folder)
    return folder


@pytest.fixture
def copy(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[ft]*/*")}


def with_names(folder, names):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["config"]["figures"]["names"] = names
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return recoexp.load(folder)


def with_scores(folder, table, **columns):
    """Each column has a value for each method, which it gets in every cell."""
    rows = pd.read_csv(folder / f"{table}.csv")
    for name, values in columns.items():
        rows[name] = rows["method"].map(dict(zip(KEYS["methods"], values, strict=True)))
    rows.to_csv(folder / f"{table}.csv", index=False)
    return recoexp.load(folder)


def test_a_table_has_the_summarys_numbers_and_marks_the_winners(study):
    results = recoexp.load(study / "out")
    cell = "n == 40 and density == 0.6 and metric == 'mae'"
    standings = results.tables["winners"].query(cell).set_index("method")["standing"]
    lines = (study / "out/tables/main_ratings.md").read_text("utf-8").splitlines()[2:5]
    for row, line in zip(results.tables["summary"].query(cell).itertuples(), lines, strict=True):
        bold, mean, dagger, half = re.search(r"(\**)([\d.]+)\**(†?) ± ([\d.]+) \|$", line).groups()
        decimals = len(half.partition(".")[2])
        assert (mean, half) == (
            f"{row.mean:.{decimals}f}",
            f"{row.ci_high - row.mean:.{decimals}f}",
        )
        assert decimals <= 4
        assert bool(bold) == (standings.get(row.method) in ("winner", "best"))
        assert bool(dagger) == (standings.get(row.method) == "tied")
    assert (study / "out/tables/timings_cost_ratings.tex").exists()


def test_a_run_time_is_shown_with_both_ends_of_its_interval(copy):
    times = {
        "mean": [0.0085, 0.12341, 1234],
        "ci_low": [3.9e-7, 0.1231, 1010],
        "ci_high": [186, 0.1237, 1508],
    }
    table = with_scores(copy, "timings_summary", **times).latex(metric="seconds")
    cells = re.findall(r"([\d.,]+)\D*scriptsize ?(\[.*?\])", table.replace("{[}", "["))
    assert cells == [
        ("0.0085", "[3.9e-07, 186]"),
        ("0.1234", "[0.1231, 0.1237]"),
        ("1,234", "[1,010, 1,508]"),
    ]
    assert r"\pm" not in table


@pytest.mark.parametrize(
    ("means", "half"),
    [
        ([0.0004, 0.3, 0.5], 0.05),
        ([0.31, 0.42, 0.53], 40),
        ([0.31, 0.42, 250_000], 0.05),
    ],
)
def test_no_mean_is_rounded_to_nothing(copy, means, half):
    means = np.array(means)
    results = with_scores(copy, "summary", mean=means, ci_low=means - half, ci_high=means + half)
    found = re.findall(r" & \D*([\d.]+)", results.latex(metric="mae").partition("midrule")[2])
    assert [float(text) for text in found] == list(means)


def test_editing_the_attributes_of_results_changes_nothing_that_they_show(study):
    results = recoexp.load(study / "out")

    def shown():
        lines = [list(map(str, line.get_ydata())) for line in results.plot(x="n").axes[0].lines]
        return results.latex(), lines, repr(results), results._repr_html_()

    before = shown()
    results.tables["summary"].loc[:, "mean"] = 9.0
    del results.tables["pairs"]
    results.manifest["config"]["methods"].pop()
    results.findings.clear()
    results.cautions.append("mine")
    results.notes.append("mine")
    assert shown() == before


def test_greek_letters_are_written_as_latex_writes_them(copy):
    table = with_names(copy, {"bias": "RP3β", "mean": "λΔx"}).latex()
    assert r"RP3$\beta$ &" in table
    assert r"$\lambda$$\Delta$x &" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_sets_every_greek_letter_and_a_run_time(copy):
    names = {
        "mean": "αβγδεζηθικλμνξοπρςστυφχψω",
        "bias": "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ",
        "item_mean": "άέήίόύώϊϋΐΆΈΏ ϵϑϕϱϖ \N{MICRO SIGN}\N{OHM SIGN}\N{INCREMENT} 𝛽",
        "mae": "ℓ₁ ≤ ≥ ≠ ≈ ∞ ²",
        "ratings": "Ω",
    }
    table = with_names(copy, names).latex(metric=["mae", "seconds"])
    (copy / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{graphicx,booktabs}\begin{document}"
        + f"\n{table}"
        + r"\end{document}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=copy, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stdout
    assert b"Missing character" not in (copy / "paper.log").read_bytes()


def test_one_repeat_gives_no_marks_and_claims_no_tests(tmp_path):
    write_config(tmp_path, **KEYS | {"holdout": {"repeats": 1}})
    results = recoexp.run(tmp_path / "study.yaml", out=tmp_path / "out")
    assert "may be best" not in results.latex() and "No intervals or tests" in results.latex()
    assert "t tests" not in paragraph(centre_of(results))


def test_plot_and_latex_give_what_the_config_does(study):
    results = recoexp.load(study / "out")
    assert results.latex(**TABLE) == (study / "out/tables/main_ratings.tex").read_text("utf-8")
    figure = results.plot(**FIGURE)
    assert figure.get_figwidth() == pytest.approx(8 / 2.54)
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}
    means = results.tables["summary"].query("n == 40 and metric == 'mae'")
    means = means.pivot(index="density", columns="method", values="mean")
    np.testing.assert_allclose(lines[ODD], means["item_mean"] / means["bias"] - 1, rtol=1e-6)
    with pytest.raises(recoexp.ConfigError, match=r'no metric "mea". Did you mean "mae"'):
        results.plot(x="n", metric="mea")
    with pytest.raises(recoexp.ConfigError, match='"column" is not a key'):
        results.latex(column="n")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"figures": {"width": "1in"}}, "figures.width: give from 2.75in"),
        ({"figures": {"names": {"bais": "B"}}}, 'Did you mean "bias"'),
        ({"figures": {"extra": [{"name": "a"}]}}, r"extra\[0\].x: say what is on"),
        ({"figures": {"extra": [FIGURE | {"name": "../a"}]}}, "this names a file"),
        ({"figures": {"extra": [FIGURE | {"name": "overview"}]}}, "own figures"),
        ({"figures": {"extra": [FIGURE, FIGURE]}}, "already used"),
        ({"figures": {"extra": [FIGURE | {"at": {"n": 30}}]}}, "no such n. Give 20 or 40"),
        ({"tables": [TABLE | {"at": {"density": 0.3}}]}, "cannot be fixed too"),
        ({"tables": [TABLE | {"methods": ["knn"]}]}, 'no method "knn"'),
    ],
)
def test_what_the_study_cannot_show_is_refused_before_any_work(tmp_path, keys, message):
    write_config(tmp_path, **KEYS | keys)
    with pytest.raises(recoexp.ConfigError, match=message):
        recoexp.run(tmp_path / "study.yaml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_figure_and_one_table_can_hold_all_data_sets(tmp_path):
    for seed, name in enumerate("ab"):
        ratings = thinned(planted_matrix(60, 40, seed=seed), 0.5)
        pd.DataFrame(ratings).stack().dropna().to_csv(tmp_path / f"{name}.csv", header=False)
    axes = ["ratings_each", "ratings_per_user", "ratings_per_item", "density"]
    extra = [{"name": x, "x": x, "dataset": "all", "relative_to": "bias"} for x in axes]
    keys = KEYS | {
        "datasets": [{"name": name, "path": f"{name}.csv"} for name in "ab"],
        "figures": {"extra": extra, "names": {"a": "First", "b": "Second", "bias": "Plain"}},
        "tables": [{"name": "main", "columns": "dataset", "metric": ["mae", "rmse"]}],
    }
    results = recoexp.run(write_config(tmp_path, **keys), out=tmp_path / "out", jobs=1)
    assert all((tmp_path / f"out/figures/{x}.png").exists() for x in axes)
    first, second = results.plot(x="ratings_per_user", dataset="all").axes
    assert (first.get_title(), second.get_title()) == ("First", "Second")
    assert np.unique(first.lines[1].get_xdata()) == pytest.approx([5.4, 10.8])  # 90% of 20 × d

    tex = (tmp_path / "out/tables/main.tex").read_text()
    assert r"\multicolumn{2}{c}{First} & \multicolumn{2}{c}{Second}" in tex
    [row] = re.findall("^Plain & (.*)", tex, re.M)
    summary = results.tables["summary"].query("method == 'bias' and n == 40 and density == 0.6")
    shown = [float(re.search(r"[\d.]+", cell)[0]) for cell in row.split("&")]
    assert shown == pytest.approx(list(summary["mean"]), abs=0.01)

    *own, across = results.findings
    assert {text.split(":")[0] for text in own} == {"First", "Second"} and len(own) <= 10
    assert across.startswith("The data sets") and "bias" not in " ".join(results.findings)


def test_editing_the_display_refits_nothing_and_gives_what_a_fresh_drawing_does(copy, recoexp):
    before = contents(copy)
    figures = KEYS["figures"] | {"extra": [FIGURE | {"metric": "rmse"}]}
    write_config(copy.parent, **KEYS | {"figures": figures, "tables": [TABLE]})
    assert " 0 to do" in recoexp("run", "study.yaml", "--out", "out").stderr
    after = contents(copy)
    assert {name for name in before if before[name] != after.get(name)} == {
        *("d_ratings.pdf", "timings_cost_ratings.tex", "timings_cost_ratings.md")
    }
    shutil.rmtree(copy / ".recoexp/cache")
    recoexp("report", "out")
    assert contents(copy) == after
    assert not list(copy.glob("earlier*"))


def test_an_edited_table_or_a_damaged_cache_is_not_reused(copy, recoexp):
    before, summary = contents(copy), (copy / "summary.csv").read_bytes()
    recoexp("report", "out")
    (copy / "summary.csv").write_bytes(summary.replace(b",0.", b",1."))
    recoexp("report", "out")
    assert (copy / "summary.csv").read_bytes() == summary
    for path in (copy / ".recoexp/cache").iterdir():
        path.write_bytes(path.read_bytes()[:-40])
    recoexp("report", "out")
    assert contents(copy) == before


@pytest.mark.parametrize("has_records", [True, False])
def test_report_takes_another_display_without_the_data_and_keeps_it(copy, recoexp, has_records):
    (copy.parent / "ratings.csv").unlink()
    if not has_records:
        shutil.rmtree(copy / ".recoexp")
    (copy.parent / "new.yaml").write_text("figures: {width: 3.3in, extra: [{name: e, x: n}]}")
    recoexp("report", "out", "--config", "new.yaml")
    recoexp("report", "out")
    assert Image.open(copy / "figures/e_ratings.png").width == round(3.3 * DPI)
    assert not {"d_ratings.pdf", "overview_ratings.pdf", "main_ratings.tex"} & contents(copy).keys()
    (copy.parent / "new.yaml").write_text("figure: {width: 3in}")
    done = recoexp("report", "out", "--config", "new.yaml", status=2)
    assert 'Did you mean "figures"' in done.stderr


def test_verify_compares_declared_tables(study, copy, recoexp):
    recoexp("verify", "out", study / "out")
    table = copy / "tables/main_ratings.tex"
    table.write_text(table.read_text("utf-8").replace(r"\textbf", r"\emph"), "utf-8")
    assert (
        "tables/main_ratings.tex: line" in recoexp("verify", "out", study / "out", status=1).stdout
    )


def test_a_users_own_table_of_that_name_stops_the_run_before_any_work(tmp_path, recoexp):
    write_config(tmp_path, **KEYS)
    (tmp_path / "out/tables").mkdir(parents=True)
    (tmp_path / "out/tables/main_ratings.tex").write_text("mine")
    assert "will not overwrite" in recoexp("run", "study.yaml", "--out", "out", status=2).stderr
    assert not (tmp_path / "out/.recoexp").exists()


def test_a_letter_that_no_font_has_is_named(copy, caplog):
    results = with_names(copy, {"bias": "b\U00017000"})  # Tangut
    if fonts._font_with("\U00017000"):
        pytest.skip("a font has it")
    results.plot(x="n")
    assert "No installed font has \U00017000 (U+17000)" in caplog.text


def test_a_method_keeps_its_style_beside_other_methods_and_no_two_share_one():
    few = method_styles({"als": "als", "mine": "mine.py:M"})
    names = ["mean", "bias", "knn", "als", "mf", "ease", "bayes_mf", "ials", "popularity"]
    many = method_styles({"als-2": "als"} | {name: name for name in names})
    assert few["als"] == many["als"]
    assert len({style["color"] for style in many.values()}) == len(many)


def ratings_frame():
    matrix = thinned(planted_matrix(60, 40), 0.5)
    users, items = np.nonzero(~np.isnan(matrix))
    return pd.DataFrame({"user": users, "item": items, "rating": matrix[users, items]})


TWELVE = [
    {"name": "bias", "label": f"bias with {i}", "params": {"reg_user": i}} for i in range(1, 13)
]


@pytest.mark.parametrize(
    "keys",
    [
        {"population": "real", "methods": TWELVE, "holdout": {"repeats": 2}},
        {"study": "compare", "methods": ["mean", "bias"], "strata": "user_activity"},
        {"study": "select"},
        {"study": "segment", "representations": ["zeros", {"pca": 3}]},
    ],
)
def test_in_a_column_all_text_has_7_points_and_lies_inside_the_figure(keys):
    data = {"frame": ratings_frame().eval("age = user % 7"), "covariates": ["age"]}
    results = recoexp.run({"datasets": [data], "figures": {"width": "3.3in"}} | keys)
    planned = centre_of(results).planned_figures()
    assert planned
    for figure, _ in map(drawn, planned):
        figure.draw_without_rendering()
        assert figure.get_figwidth() == 3.3 and figure.get_figheight() < 9
        texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
        assert min(text.get_fontsize() for text in texts) >= 7
        box = figure.get_tightbbox()
        assert box.x0 >= -0.01 and box.x1 <= 3.31 and box.y0 >= -0.01
        assert box.y1 <= figure.get_figheight() + 0.01


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@slow
def test_the_shipped_figures_and_tables_go_into_two_columns_with_no_overfull_box(tmp_path, recoexp):
    shutil.copytree(ROOT / "results/reference", tmp_path / "out")
    config = yaml.safe_load((ROOT / "configs/sweep.yaml").read_text("utf-8"))
    config["figures"]["names"] = {"als": ODD, "insteval": ODD, "knn": r"[~^\{}] <*>"}
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    recoexp("report", "out", "--config", "c.yaml")
    floats = []
    for path in sorted((tmp_path / "out/figures").glob("*.pdf")):
        assert b"/FontFile2" in path.read_bytes() and b"/Type3" not in path.read_bytes()
        kind = "figure" if path.name.startswith("density") else "figure*"
        floats.append(rf"\begin{{{kind}}}\centering\includegraphics{{{path.name}}}\end{{{kind}}}")
    for path in sorted((tmp_path / "out/tables").glob("*.tex")):
        floats.append(rf"\begin{{table}}\centering\input{{out/tables/{path.name}}}\end{{table}}")
    assert len(floats) == 19
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage[textwidth=7in,columnsep=.3in]{geometry}"
        r"\usepackage{graphicx,booktabs}\graphicspath{{out/figures/}}\begin{document}Text."
        + "\n".join(floats)
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|Float too large", done.stdout)
