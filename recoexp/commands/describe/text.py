"""A data set's summary as text for the terminal."""

from collections.abc import Sequence

from recoexp.commands.describe.summary import Facts
from recoexp.wording import counted, first_few, printable

_BAR = 40
_MOST_ROWS = 40
_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60))


def as_text(facts: Facts) -> str:
    parts = (_sizes, _histogram, _activity, _time, _covariates, _groups, _trend)
    blocks = [[facts["name"], *_indented(facts["notes"])], *(part(facts) for part in parts)]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 9999.5 else f"{value:.4g}"


def _spread(facts: Facts, keys: Sequence[str] = ("mean", "sd", "min", "median", "max")) -> str:
    return ", ".join(f"{key} {_number(facts[key])}" for key in keys)


def _sizes(facts: Facts) -> list[str]:
    if "target" in facts:
        return [counted(facts["ratings"], "row"), f"{facts['target']}: {_spread(facts)}"]
    scale = facts["scale"]
    steps = f"in steps of {scale['step']:g}" if scale["step"] else "without steps"
    return [
        f"{counted(facts['ratings'], 'rating')} by {counted(facts['users'], 'user')} "
        f"of {counted(facts['items'], 'item')}, density {facts['density']:.4g}",
        f"Scale {scale['low']:g} to {scale['high']:g}, {steps}",
        f"Ratings: {_spread(facts)}",
    ]


def _histogram(facts: Facts) -> list[str]:
    tallest = max(bar["count"] for bar in facts["histogram"])
    rows = [
        [
            " to ".join(dict.fromkeys(f"{bar[end]:.8g}" for end in ("low", "high"))),
            f"{bar['count']:,}",
            f"{bar['count'] / facts['ratings']:.1%}",
            ("#" * round(_BAR * bar["count"] / tallest)).ljust(_BAR),
        ]
        for bar in facts["histogram"]
    ]
    return _aligned([[facts.get("target", "Rating"), "count", "share", ""], *rows])


def _activity(facts: Facts) -> list[str]:
    if "target" in facts:
        return []
    keys = ("min", "median", "mean", "max", "gini")
    rows = [
        [f"per {owner}", *(_number(facts[f"per_{owner}"][key]) for key in keys)]
        for owner in ("user", "item")
    ]
    return _aligned([["Ratings", *keys[:-1], "Gini"], *rows])


def _duration(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{_number(seconds / size)} {unit}"


def _time(facts: Facts) -> list[str]:
    if not (time := facts.get("time")):
        return []
    lines = [
        f"Rated from {time['first'][:10]} to {time['last'][:10]}",
        f"Mean wait between ratings, overall: {_duration(time['mean_wait_seconds'])}",
    ]
    if waits := time["user_mean_wait_seconds"]:
        lines.append(
            f"Mean wait per user: {_duration(waits['mean'])} on average, "
            f"median {_duration(waits['median'])} ({counted(waits['users'], 'user')})"
        )
    return lines


def _covariates(facts: Facts) -> list[str]:
    lines = []
    for each in facts["covariates"]:
        if levels := each.get("levels"):
            shown = first_few([f"{level} ({count:,})" for level, count in levels.items()], 4)
        else:
            shown = _spread(each, ("mean", "min", "max")) if "mean" in each else "no values"
        missing = f"; {each['missing']:,} missing" if each["missing"] else ""
        lines.append(f"{each['name']} ({each['kind']}, of {each['of']}): {shown}{missing}")
    return ["Covariates", *_indented(lines)] if lines else []


def _groups(facts: Facts) -> list[str]:
    if not (by := facts.get("by")):
        return []
    rows = [
        [each["level"], f"{each['count']:,}", _number(each["mean"]), _number(each["sd"])]
        for each in by["levels"]
    ]
    what = facts.get("target") or f"Mean ratings of {by['of']}"
    table = _aligned([[by["column"], by["of"], "mean", "sd"], *rows[:_MOST_ROWS]])
    more = [f"... and {len(rows) - _MOST_ROWS:,} more"] if len(rows) > _MOST_ROWS else []
    return [f"{what} by {by['column']}", *_indented(table + more)]


def _trend(facts: Facts) -> list[str]:
    if not (trend := facts.get("trend")):
        return []
    curve = trend["curve"]
    shown = [curve[i] for i in sorted({round(step * (len(curve) - 1) / 10) for step in range(11)})]
    rows = [
        [each["x"] if isinstance(each["x"], str) else f"{each['x']:.6g}", _number(each["smoothed"])]
        for each in shown
    ]
    title = f"Trend against {trend['column']} ({trend['smoother']}, span {trend['span']:g})"
    return [title, *_indented(_aligned([[trend["column"], facts.get("target", "rating")], *rows]))]


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows
    ]


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]
