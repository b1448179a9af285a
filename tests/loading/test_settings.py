import subprocess
import sys

SCRIPT = """
import csv, logging, pathlib

def settings():
    logger = logging.getLogger("bs4.dammit")
    return csv.field_size_limit(), logger.level, list(logger.filters)

before = settings()
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec

dataset = load(DatasetSpec(path="ratings.csv"), pathlib.Path())
assert len(dataset.item_ids[0]) == 200_000
assert settings() == before
"""


def test_reading_a_very_long_value_leaves_the_settings_of_the_process_alone(tmp_path):
    text = f"user,item,rating\nZoë,{'x' * 200_000},3\n"
    (tmp_path / "ratings.csv").write_text(text, "cp1252")
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
