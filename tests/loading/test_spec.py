import pytest
from pydantic import ValidationError

from recoexp.config.models import problems_in
from recoexp.loading.spec import DatasetSpec


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ("insteval", "insteval"),
        ({"builtin": "ml-100k", "path": "../copy"}, "ml-100k"),
        ({"path": "d/films.csv.gz", "users": "u.csv", "missing": 0, "separator": "tab"}, "films"),
        ({"path": "r.csv", "name": "mine", "layout": "wide", "columns": {"user": False}}, "mine"),
        ({"splits": [{"train": "u1.base", "test": "u1.test"}], "covariates": []}, "u1"),
    ],
)
def test_an_entry_has_a_name_and_survives_the_manifest(entry, name):
    spec = DatasetSpec.model_validate(entry)
    assert spec.name == name
    assert DatasetSpec.model_validate(spec.model_dump(mode="json", exclude_defaults=True)) == spec


@pytest.mark.parametrize(
    ("entry", "key", "text"),
    [
        ("ml100k", (), 'Did you mean "ml-100k"?'),
        ("ratings.csv", (), "{path: ratings.csv}"),
        ({"name": "insteval"}, (), "builtin: insteval"),
        ({"builtin": "insteval", "path": "x"}, ("path",), "installed"),
        ({"builtin": "ml-1m", "separator": ";"}, ("separator",), "built-in"),
        ({"path": "x", "target": "y"}, ("target",), "layout: table"),
        ({"path": "x", "layout": "table"}, ("target",), "column to predict"),
        ({"path": "x", "layout": "table", "target": 1, "users": "u"}, ("users",), "not apply"),
        ({"path": "x", "layout": "wide", "columns": {"item": 2}}, ("columns", "item"), "matrix"),
        ({"path": "x", "columns": {"user": 1, "item": 1}}, ("columns", "item"), "already"),
        ({"path": "x", "columns": {"user": 0}}, ("columns", "user"), "from 1"),
        ({"path": "x", "scale": [5, 1]}, ("scale",), "low below high"),
        ({"path": "x", "scale": [1, 5], "binarize": 1}, ("binarize",), "above 1"),
        ({"path": "x", "values": {"0": 1}, "missing": [0]}, ("values", "0"), "also"),
        ({"path": "x", "missing": [None]}, ("missing", 0), "in quotes"),
        ({"path": "x", "encoding": "zip"}, ("encoding",), "not an encoding"),
    ],
)
def test_a_key_that_cannot_apply_is_an_error(entry, key, text):
    with pytest.raises(ValidationError) as caught:
        DatasetSpec.model_validate(entry)
    [(found, message)] = problems_in(caught.value)
    assert found == key
    assert text in message
