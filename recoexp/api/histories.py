"""The frame of `model.recommend(histories=...)`."""

from typing import Any

import numpy as np
import pandas as pd

from recoexp.errors import DataError
from recoexp.loading.names import role_of
from recoexp.wording import listed

_ROLES = ("user", "item", "timestamp")


def history_rows(frame: Any) -> pd.DataFrame:
    """With the columns user, item and time. Without times, the rows' order stands for them."""
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise DataError("histories takes a DataFrame with a row for each item of each user.")
    roles = [role_of(str(name)) for name in frame.columns]
    if set(roles) not in ({*_ROLES}, {*_ROLES[:2]}) or len(set(roles)) < len(roles):
        raise DataError(
            "histories takes the columns user, item and perhaps time, and this frame has "
            f"{listed(map(str, frame.columns))}. Rename its columns to match, and drop the "
            "others. Every row counts as a like, so first drop any row that is not one."
        )
    columns = {role: frame.iloc[:, place].array for place, role in enumerate(roles)}
    times = np.arange(len(frame), dtype=float)
    if "timestamp" in columns:
        times = _as_numbers(pd.Series(columns["timestamp"]))
    return pd.DataFrame({"user": columns["user"], "item": columns["item"], "time": times})


def _as_numbers(times: pd.Series) -> Any:
    """Only their order counts."""
    if times.astype(str).str.isdigit().all():
        times = times.astype(float)
    elif not pd.api.types.is_numeric_dtype(times):
        times = pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce")
    if times.isna().any():
        raise DataError(
            f"histories has no time at position {times.isna().argmax():,}. Give numbers, or dates "
            "such as 2024-01-31."
        )
    return times.rank().to_numpy(float)
