import pytest

from recoexp.config import Document
from recoexp.errors import ConfigError
from recoexp.runner.opening import open_study
from tests.planted import write_config

GOOD = """\
datasets: [{path: ratings.csv}]
grid: {n: [30], m: [20], density: [0.4]}
methods: [bias]
"""


def written(folder, text):
    path = write_config(folder)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def refusal(path):
    with pytest.raises(ConfigError) as caught:
        open_study(path)
    return str(caught.value)


def test_all_errors_come_at_once_with_file_line_and_key(tmp_path, recoexp):
    written(
        tmp_path,
        """\
seed: 1
datasets: [{path: ratings.csv}, instevl]
grid:
  n: [0, 30, 61]
  m: [20]
  density: [0.4, 5]
oder: shuffled
methods:
  - bais
  - bias
  - {name: mf, params: {rnak: 3, epochs: true}}
  - {name: als, label: bias}
metrics: [mae, rsme]
seed: 2
""",
    )
    lines = recoexp("run", "study.yaml", status=2).stderr.splitlines()
    expected = [
        ("study.yaml:2: datasets[1]:", 'Did you mean "insteval"?'),
        ("study.yaml:4: grid.n[0]:", "greater than or equal to 1"),
        ("study.yaml:4: grid.n[2]:", "give 1 to 60, not 61"),
        ("study.yaml:6: grid.density[1]:", "(0, 1]"),
        ("study.yaml:7: oder:", 'Did you mean "order"?'),
        ("study.yaml:9: methods[0]:", 'Did you mean "bias"?'),
        ("study.yaml:11: methods[2].params.rnak:", 'not a parameter of mf. Did you mean "rank"?'),
        ("study.yaml:11: methods[2].params.epochs:", "expected a whole number, not true"),
        ("study.yaml:12: methods[3]:", 'the label "bias" is already used'),
        ("study.yaml:13: metrics[1]:", 'Did you mean "rmse"?'),
        ("study.yaml:14: seed:", "already set on line 1"),
    ]
    assert len(lines) == len(expected), lines
    for line, (start, part) in zip(lines, expected, strict=True):
        assert line.startswith(start) and part in line, line
    assert not (tmp_path / "results").exists()


def method(name, **keys):
    return {"methods": [{"name": name, **keys}]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"grid": {"n": 2, "m": 3, "density": 0.5}},
            "has 3 ratings, and a holdout of 0.1 needs at least 6",
        ),
        ({"grid": {"n": 30, "m": 20, "density": 0}}, "(0, 1]"),
        ({"grid": {"n": [30, 30], "m": 20, "density": 1}}, "30 is listed twice"),
        ({"grid": {"n": 30, "m": 41, "density": 1}}, "40 items, so give 1 to 40"),
        ({"grid": {"n": [], "m": 20, "density": 1}}, "give at least one"),
        ({"holdout": {"size": 240}}, "needs at least 241"),
        ({"holdout": {"size": 1.0}}, "a share in (0, 1) or a whole number"),
        ({"holdout": {"selection": 216}}, "leaves 216 training ratings"),
        ({"holdout": {"kind": "kfold"}}, "random holdouts only"),
        ({"holdout": {"repeats": 10**6}}, "over the limit of 1,000,000"),
        ({"completion": {"method": "als", "noise": "calibrated"}}, "only bayes_mf"),
        ({"completion": "popularity"}, "only ranks"),
        ({"grid": {"n": 30, "m": 20, "density": 1}, "metrics": "mae_hidden"}, "no cell is hidden"),
        ({"metrics": ["auc"]}, "needs 0/1 ratings"),
        ({"study": "compar"}, 'Did you mean "compare"?'),
        ({"study": "compare", "metrics": ["mae_hidden"]}, "only a sweep has"),
        ({"study": "compare", "holdout": {"kind": "given"}}, "has no given splits"),
        ({"study": "compare", "holdout": {"kind": "kfold", "size": 0.2}}, "does not apply"),
        ({"study": "compare", "strata": ["user_activty"]}, 'Did you mean "user_activity"?'),
        (method("popularity"), "only ranks"),
        (method("logistic_mf"), "needs 0/1 ratings"),
        (method("mf", rank=3), "parameters go under params"),
        (method("mf", tune={"rank": [2, 0]}), "tune.rank: must be greater"),
        (method("mf", tune={"rank": [2]}, params={"rank": 3}), "also set under params"),
        (method("mf", adjust_for_covariates=True), "needs covariates"),
        (method("linear", params={"reg": 3}), "no effect unless"),
        (method("regression", params={"learner": "tree", "max_dept": 3}), '"max_depth"?'),
        (method("regression", params={"learner": "tree", "max_depth": -3}), "must be an int"),
        (method("nowhere.py:Mine"), "cannot load nowhere.py"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(tmp_path, keys, message):
    assert message in refusal(write_config(tmp_path, **keys))


def test_a_misspelt_required_key_is_one_error(tmp_path):
    message = refusal(written(tmp_path, GOOD.replace("methods", "metods")))
    assert message.endswith('Did you mean "methods"?') and "\n" not in message


def test_scalars_are_read_as_people_mean_them(tmp_path):
    text = "a: [1e-3, 1e3, 010, no, 12:00:00, '7', True, .5, null, 2024-01-01]"
    expected = [0.001, 1000, 10, "no", "12:00:00", "7", True, 0.5, None, "2024-01-01"]
    assert repr(Document(written(tmp_path, text)).get("a")) == repr(expected)


def test_anchors_and_merges_work(tmp_path):
    methods = "[&a {name: mf, params: {rank: 3}}, {<<: *a, label: again}]"
    study = open_study(written(tmp_path, GOOD.replace("[bias]", methods)))
    assert {entry.label: entry.params for entry in study.config.methods}["again"] == {"rank": 3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = GOOD.replace("[bias]", "[{name: bias, label: biais-é}]").replace("\n", "\r\n")
    methods = open_study(written(tmp_path, text.encode(encoding))).config.methods
    assert [entry.label for entry in methods] == ["biais-é"]


def test_a_config_pasted_with_no_break_spaces_reads_the_same(tmp_path):
    text = GOOD.replace("[bias]", "\n  - bias\n  - mean").replace(" ", "\xa0")
    methods = open_study(written(tmp_path, text)).config.methods
    assert [entry.label for entry in methods] == ["bias", "mean"]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)
)
HUGE_GRID = GOOD.replace("[30]", str([*range(1, 3000)])).replace("[20]", str([*range(1, 3000)]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold keys and values"),
        ("a: [1,\nb: }", "study.yaml:2: not valid YAML"),
        ("a:\n\tb: 1", "Indent with spaces"),
        ("a: " + "[" * 50_000, "nested more than 20 deep"),
        ("a: &a [*a]", "nested more than 20 deep"),
        (LAUGHS, "with aliases expanded"),
        ("# " + "x" * 300_000, "over the limit of 256,000 bytes"),
        (HUGE_GRID, "over the limit of 1,000,000"),
        (GOOD + "seed: !!python/object/apply:os.getpid []", "expected a whole number"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_and_oversized_files_are_refused(tmp_path, text, message):
    assert message in refusal(written(tmp_path, text))
