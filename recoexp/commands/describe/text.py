"""A data set's summary as paragraphs and tables of text, which the command line prints."""

from collections.abc import Sequence
from dataclasses import dataclass

from recoexp.commands.describe.summary import Summary
from recoexp.wording import counted, first_few

_LONGEST_BAR = 36
_LEVELS_NAMED = 4
_TREND_STEPS = 10
_SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60}


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    number_columns: Sequence[int] = ()  # their positions, from 0


Paragraph = list[str]  # its lines


def sections(summary: Summary) -> list[Paragraph | TextTable]:
    found: list[Paragraph | TextTable] = [[summary["name"], *summary["notes"]]]
    if _is_table(summary):
        found += [_table_size(summary), _histogram(summary)]
    elif _are_interactions(summary) and summary["max"] == summary["min"]:
        found += [_matrix_size(summary), _activity(summary)]
    else:
        found += [_matrix_size(summary), _histogram(summary), _activity(summary)]
    if "time" in summary:
        found.append(_time(summary["time"], summary["feedback"]))
    if summary["covariates"]:
        found.append(_covariates(summary["covariates"]))
    if "by" in summary:
        found.append(_groups(summary))
    if "trend" in summary:
        found.append(_trend(summary))
    return found


def _is_table(summary: Summary) -> bool:
    return summary["users"] is None


def _are_interactions(summary: Summary) -> bool:
    return summary["feedback"] == "interactions"


def _value_name(summary: Summary) -> str:
    if _is_table(summary):
        return summary["target"]
    if _are_interactions(summary):
        return "count"
    return "rating"


def _table_size(summary: Summary) -> Paragraph:
    return [counted(summary["ratings"], "row"), f"{summary['target']}: {_statistics(summary)}"]


def _matrix_size(summary: Summary) -> Paragraph:
    size = (
        f"{counted(summary['ratings'], summary['feedback'].removesuffix('s'))} by "
        f"{counted(summary['users'], 'user')} of {counted(summary['items'], 'item')}, "
        f"density {summary['density']:.4g}, ratings each {summary['ratings_each']:,.1f}"
    )
    if _are_interactions(summary):
        if summary["max"] == summary["min"] == 1:
            return [size]
        return [size, f"Counts: {_statistics(summary)}"]
    scale = summary["scale"]
    steps = "without steps"
    if scale["step"]:
        steps = f"in steps of {scale['step']:g}"
    return [
        size,
        f"Scale {scale['low']:g} to {scale['high']:g}, {steps}",
        f"Ratings: {_statistics(summary)}",
    ]


def _histogram(summary: Summary) -> TextTable:
    tallest = max(bar["count"] for bar in summary["histogram"])
    rows = []
    for bar in summary["histogram"]:
        label = f"{bar['low']:.8g}"
        if bar["high"] != bar["low"]:
            label += f" to {bar['high']:.8g}"
        share = bar["count"] / summary["ratings"]
        length = round(_LONGEST_BAR * bar["count"] / tallest)
        rows.append([label, f"{bar['count']:,}", f"{share:.1%}", "#" * length])
    header = [_value_name(summary), "pairs" if _are_interactions(summary) else "count", "share", ""]
    return TextTable("Histogram", header, rows, number_columns=(1, 2))


def _activity(summary: Summary) -> TextTable:
    keys = ("min", "median", "mean", "max", "gini")
    rows = []
    for noun in ("user", "item"):
        counts = summary[f"per_{noun}"]
        rows.append([f"per {noun}", *(_number(counts[key]) for key in keys)])
    header = ["", "min", "median", "mean", "max", "Gini"]
    return TextTable(f"Number of {summary['feedback']}", header, rows, number_columns=range(1, 6))


def _time(time: Summary, feedback: str) -> Paragraph:
    start, events = "Rated", "ratings"
    if feedback == "interactions":  # a pair has its first time
        start, events = "First interactions", "first interactions"
    lines = [
        f"{start} from {time['first'][:10]} to {time['last'][:10]}",
        f"Mean wait between {events}, overall: {_duration(time['mean_wait_seconds'])}",
    ]
    waits = time["user_mean_wait_seconds"]
    if waits:
        lines.append(
            f"Mean wait per user: {_duration(waits['mean'])} on average, "
            f"median {_duration(waits['median'])} ({counted(waits['users'], 'user')})"
        )
    return lines


def _covariates(covariates: list[Summary]) -> TextTable:
    rows = []
    for covariate in covariates:
        missing = f"{covariate['missing']:,}"
        values = _covariate_values(covariate)
        rows.append([covariate["name"], covariate["kind"], covariate["of"], missing, values])
    header = ["name", "kind", "of", "missing", "values"]
    return TextTable("Covariates", header, rows, number_columns=(3,))


def _covariate_values(covariate: Summary) -> str:
    if covariate.get("levels"):
        levels = [f"{level} ({count:,})" for level, count in covariate["levels"].items()]
        return first_few(levels, _LEVELS_NAMED)
    if "mean" in covariate:
        return _statistics(covariate, ("mean", "min", "max"))
    return "no values"


def _groups(summary: Summary) -> TextTable:
    by = summary["by"]
    rows = [
        [level["level"], f"{level['count']:,}", _number(level["mean"]), _number(level["sd"])]
        for level in by["levels"]
    ]
    if _is_table(summary):
        title = f"{summary['target']} by {by['column']}"
    else:
        title = f"Mean {_value_name(summary)}s of {by['of']} by {by['column']}"
    return TextTable(title, [by["column"], by["of"], "mean", "sd"], rows, number_columns=(1, 2, 3))


def _trend(summary: Summary) -> TextTable:
    """Show the curve at up to 11 evenly spaced points."""
    trend = summary["trend"]
    last = len(trend["curve"]) - 1
    positions = {round(step * last / _TREND_STEPS) for step in range(_TREND_STEPS + 1)}
    rows = []
    for position in sorted(positions):
        point = trend["curve"][position]
        x = point["x"]
        if not isinstance(x, str):  # a time is text already
            x = f"{x:.6g}"
        rows.append([x, _number(point["smoothed"])])
    title = f"Trend against {trend['column']} ({trend['smoother']}, span {trend['span']:g})"
    return TextTable(title, [trend["column"], _value_name(summary)], rows, number_columns=(1,))


def _statistics(
    summary: Summary, keys: Sequence[str] = ("mean", "sd", "min", "median", "max")
) -> str:
    return ", ".join(f"{key} {_number(summary[key])}" for key in keys)


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 9999.5:  # four digits would need an exponent
        return f"{value:,.0f}"
    return f"{value:.4g}"


def _duration(seconds: float) -> str:
    """Use the largest unit of which there are at least two."""
    for unit, length in _SECONDS_IN.items():
        if seconds >= 2 * length:
            return f"{_number(seconds / length)} {unit}"
    return f"{_number(seconds)} seconds"
