import pytest

from tests.loading.conftest import triples

TRAIN, TEST = "b,y,4\na,x,1\nb,x,3\nc,z,2\n", "c,x,5\na,y,2\n"
FILES = {"train.csv": TRAIN, "test.csv": TEST}
SPLITS = [{"train": "train.csv", "test": "test.csv"}]


def pairs_at(dataset, positions):
    pairs = list(triples(dataset))
    return ["".join(pairs[i]) for i in positions]


@pytest.mark.parametrize("path", ["ratings.csv", None])
def test_splits_are_positions_in_the_ratings_with_or_without_a_main_file(read, path):
    swapped = {"train": "test.csv", "test": "train.csv"}
    dataset = read(TEST + TRAIN, FILES, path=path, splits=[*SPLITS, swapped])
    first, second = dataset.splits
    assert pairs_at(dataset, first.train) == ["ax", "bx", "by", "cz"]
    assert pairs_at(dataset, first.test) == pairs_at(dataset, second.train) == ["ay", "cx"]
    assert len(dataset.ratings) == 6


def test_filtered_ratings_leave_the_splits_too(read):
    dataset = read("", FILES, path=None, splits=SPLITS, min_item_ratings=3)
    assert [pairs_at(dataset, part) for part in dataset.splits[0]] == [["ax", "bx"], ["cx"]]


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        ("b,x,3\n", "also in the training file"),
        ("a,z,3\n", "have no rating in"),
        ("b,new,3\n", "have no rating in"),
        ("a,y,3\n", "another rating or count at"),
    ],
)
def test_a_test_rating_that_leaks_or_disagrees_is_refused(refusal, test, problem):
    message = refusal(TEST + TRAIN, FILES | {"test.csv": "c,x,5\n" + test}, splits=SPLITS)
    assert "test.csv, line 2" in message
    assert problem in message
