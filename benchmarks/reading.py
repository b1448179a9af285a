"""Time and memory for reading 10 million CSV rows, beside a bare `pandas.read_csv`.

Run: python benchmarks/reading.py [--rows N] [--repeats N]

Each measurement is a process of its own. Times are CPU seconds without imports, the best of the
repeats. pandas stores text in another way when pyarrow is installed, so both cases are measured.
The exit status is 1 if reading takes over 1.5 times as long as pandas, or 2 GB.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

MOST_RATIO = 1.5
MOST_BYTES = 2e9
USERS, ITEMS = 70_000, 10_000  # about as many as MovieLens 10M has


def write_files(folder: Path, rows: int) -> list[Path]:
    """Write a plain file, one with times and one with long IDs. Shuffled rows are the slow case."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(1)
    users, items = np.divmod(rng.choice(USERS * ITEMS, rows, replace=False), ITEMS)
    frame = pd.DataFrame({"user": users, "item": items, "rating": rng.integers(1, 11, rows) / 2})
    frame.to_csv(folder / "three-columns.csv", index=False)
    frame["timestamp"] = rng.integers(8 * 10**8, 16 * 10**8, rows)
    frame.to_csv(folder / "with-timestamps.csv", index=False)
    # As long as a UUID for users, and an MD5 sum for items.
    user_ids = np.array([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(USERS)], object)
    item_ids = np.array([rng.bytes(16).hex() for _ in range(ITEMS)], object)
    frame = frame.drop(columns="timestamp").assign(user=user_ids[users], item=item_ids[items])
    frame.to_csv(folder / "long-ids.csv", index=False)
    return sorted(folder.iterdir())


def measure(path: Path, reader: str, pyarrow: bool) -> tuple[float, int]:
    """CPU seconds, and the process's peak bytes."""
    if not pyarrow:
        sys.modules["pyarrow"] = None  # type: ignore[assignment]
    import pandas as pd

    from recoexp.loading.load import load
    from recoexp.loading.spec import DatasetSpec

    start = time.process_time()
    if reader == "pandas":
        pd.read_csv(path, dtype={"user": str, "item": str})
    else:
        load(DatasetSpec(path=path.name), path.parent)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform != "darwin":
        peak *= 1024  # Linux counts in kilobytes
    return time.process_time() - start, peak


def best_of(
    repeats: int, pool: ProcessPoolExecutor, path: Path, reader: str, pyarrow: bool
) -> tuple[float, int]:
    """The fastest of several measurements, which run one after the other."""
    return min(pool.submit(measure, path, reader, pyarrow).result() for _ in range(repeats))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    passed = True
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        for path in pool.submit(write_files, Path(folder), options.rows).result():
            for word, pyarrow in (("with", True), ("without", False)):
                bare, _ = best_of(options.repeats, pool, path, "pandas", pyarrow)
                ours, peak = best_of(options.repeats, pool, path, "recoexp", pyarrow)
                passed &= ours <= MOST_RATIO * bare and peak < MOST_BYTES
                print(
                    f"{path.name}, {word} pyarrow: "
                    f"pandas {bare:.2f} s, recoexp {ours:.2f} s ({ours / bare:.2f} times), "
                    f"{peak / 1e9:.2f} GB"
                )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
