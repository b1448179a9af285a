"""A pandas DataFrame as a value in a config."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class GivenFrame:
    """Holds the user's frame for the loader, and keeps it out of all else that a config is for.

    Two of these are equal only if they are the same object, so comparing configs never compares
    frames. A pickled copy holds no frame, as workers are sent the data set that was read from it.
    """

    def __init__(self, frame: "pd.DataFrame | None") -> None:
        self.frame = frame

    def __reduce__(self) -> tuple[Any, ...]:
        return GivenFrame, (None,)

    def __repr__(self) -> str:
        """What the manifest says in place of the frame."""
        return "a DataFrame"


def is_frame(value: object) -> bool:
    import pandas as pd  # here, so that workers start without it

    return isinstance(value, pd.DataFrame)
