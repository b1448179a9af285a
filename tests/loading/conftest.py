import numpy as np
import pytest

from recoexp.errors import DataError
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec


def load_entry(entry, folder):
    return load(DatasetSpec.model_validate(entry), folder)


def triples(dataset):
    """{(user, item): rating}, by the original IDs."""
    ratings = dataset.ratings
    pairs = zip(dataset.user_ids[ratings.users], dataset.item_ids[ratings.items], strict=True)
    return dict(zip(pairs, ratings.values.tolist(), strict=True))


def shown(columns):
    """{name: values}, with labels for codes and None for what is missing."""
    by_name = {}
    for column in columns:
        values = np.array(column.values.tolist(), object)
        known = ~column.missing
        if column.kind != "number":
            values[known] = [column.labels[code] for code in column.values[known]]
        values[~known] = None
        by_name[column.name] = values.tolist()
    return by_name


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as ratings.csv, and any further `files`, and load them."""

    def read(content, files=None, **keys):
        for name, data in {"ratings.csv": content, **(files or {})}.items():
            if isinstance(data, str):
                data = data.encode()
            (tmp_path / name).write_bytes(data)
        return load_entry({"path": "ratings.csv", **keys}, tmp_path)

    return read


@pytest.fixture
def refusal(read):
    """The message with which `read` fails."""

    def refusal(*arguments, **keys):
        with pytest.raises(DataError) as caught:
            read(*arguments, **keys)
        return str(caught.value)

    return refusal
