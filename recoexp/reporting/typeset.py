"""A table of scores as LaTeX, as Markdown, and as cells for the page."""

import itertools
import math
import re
import textwrap
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

_LATEX = {
    **{letter: f"\\{letter}" for letter in "_%&#"},
    # In text, these would come from a bitmap font, which publishers refuse.
    **{"$": r"$\$$", "{": r"$\{$", "}": r"$\}$", "†": r"$\dagger$"},
    **{"\\": r"$\backslash$", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{'"': r'\texttt{"}', "[": "{[}", "*": "{*}", "±": r"$\pm$", "−": "$-$"},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "≈": r"$\approx$", "∞": r"$\infty$"},
    **{"ℓ": r"$\ell$", "\N{INCREMENT}": r"$\Delta$"},
    **{letter: f"$_{digit}$" for digit, letter in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
# pdflatex has these only in formulas. Those that look like Latin letters have no command.
_GREEK = {
    **{"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "δ": r"\delta", "ε": r"\varepsilon"},
    **{"ζ": r"\zeta", "η": r"\eta", "θ": r"\theta", "ι": r"\iota", "κ": r"\kappa"},
    **{"λ": r"\lambda", "μ": r"\mu", "ν": r"\nu", "ξ": r"\xi", "ο": "o", "π": r"\pi"},
    **{"ρ": r"\rho", "ς": r"\varsigma", "σ": r"\sigma", "τ": r"\tau", "υ": r"\upsilon"},
    **{"φ": r"\varphi", "χ": r"\chi", "ψ": r"\psi", "ω": r"\omega"},
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "Θ": r"\Theta", "Λ": r"\Lambda", "Ξ": r"\Xi", "Π": r"\Pi"},
    **{"Σ": r"\Sigma", "Υ": r"\Upsilon", "Φ": r"\Phi", "Ψ": r"\Psi", "Ω": r"\Omega"},
    **{
        greek: rf"\mathrm{{{latin}}}"
        for greek, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)
    },
}
_ACCENTS = {"\N{COMBINING ACUTE ACCENT}": r"\acute", "\N{COMBINING DIAERESIS}": r"\ddot"}
_MARKDOWN_MARKS = re.compile(r"([\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_]))")  # "a_b" is plain
_LETTER_POINTS, _SMALL_LETTER_POINTS, _GAP_POINTS = 4.7, 4.0, 8  # about, in \small
_LONGEST_NOTE = 55  # letters on a line
_MOST_SHRINKING = 0.85


class Entry(NamedTuple):
    value: str = ""  # empty if there is no score
    interval: str = ""  # at 95%, as "± 0.01" or as "[0.2, 0.5]"
    is_best: bool = False
    may_be_best: bool = False
    is_supported: bool = True

    @property
    def shown_value(self) -> str:
        if not self.value:
            return "–"
        if not self.is_supported:
            return f"({self.value})"
        return self.value

    @property
    def rest(self) -> str:
        """What follows the value in plain text."""
        text = "†" if self.may_be_best else ""
        if self.interval:
            text += f" {self.interval}"
        return text


@dataclass(frozen=True)
class ScoreTable:
    name: str  # of its files, without the extension
    caption: str
    heading: str  # above the columns' own titles; may be empty
    axis: str  # of which the columns are values; may be empty
    columns: list[str]
    groups: list[str]  # for each column, a title that it shares with its neighbours; may be empty
    rows: list[tuple[str, list[Entry]]]  # each method's name, with its entries
    width: float  # inches
    is_partial: bool
    is_paired: bool  # whether paired tests say who may be best

    @property
    def titles(self) -> list[str]:
        """The columns' titles, where there is no heading above them."""
        if self.axis:
            return [f"{self.axis} = {value}" for value in self.columns]
        if any(self.groups):
            return [f"{a}, {b}" for a, b in zip(self.groups, self.columns, strict=True)]
        return self.columns

    @property
    def notes(self) -> list[str]:
        """The key to its marks, in short lines."""
        entries = [entry for _, of_method in self.rows for entry in of_method]
        marks = ["PARTIAL."] if self.is_partial else []
        if any(entry.is_best for entry in entries):
            marks.append("Bold: best mean.")
        if any(entry.may_be_best for entry in entries):
            marks.append("†: may be best (paired tests)." if self.is_paired else "†: may be best.")
        if not all(entry.is_supported for entry in entries):
            marks.append("( ): not supported.")
        if any(entry.interval.startswith("±") for entry in entries):
            marks.append("±: 95% interval.")
        if any(entry.interval.startswith("[") for entry in entries):
            marks.append("[ ]: 95% interval.")
        if not any(entry.interval for entry in entries):
            marks.append("No intervals or tests.")
        return marks

    def files(self) -> dict[str, bytes]:
        return {
            f"{self.name}.tex": self.latex().encode(),
            f"{self.name}.md": self.markdown().encode(),
        }

    def markdown(self) -> str:
        titles = self.titles
        lines = [["Method", *map(_as_markdown, titles)], [":--", *["--:"] * len(titles)]]
        for name, entries in self.rows:
            cells = [_as_markdown(name)]
            for entry in entries:
                value = f"**{entry.shown_value}**" if entry.is_best else entry.shown_value
                cells.append(value + entry.rest)
            lines.append(cells)
        table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
        return f"{table}\n{_as_markdown(' '.join([self.caption, *self.notes]))}\n"

    def latex(self) -> str:
        """A tabular for a float. Columns that do not fit the width go in a further block."""
        blocks = self._blocks()
        count = len(blocks[0])
        lines = [r"\toprule"]
        if self.heading:
            lines.append(rf" & \multicolumn{{{count}}}{{c}}{{{_as_latex(self.heading)}}} \\")
            lines.append(rf"\cmidrule(l){{2-{count + 1}}}")
        for block in blocks:
            if any(self.groups):
                lines += _latex_groups([self.groups[i] for i in block])
            titles = [_as_latex(self.columns[i]) for i in block]
            lines += [_latex_row(["Method", *titles]), r"\midrule"]
            for name, entries in self.rows:
                lines.append(
                    _latex_row([_as_latex(name), *(_latex_cell(entries[i]) for i in block)])
                )
            lines.append(r"\midrule")
        lines[-1] = r"\bottomrule"
        for notes in textwrap.wrap(" ".join(self.notes), _LONGEST_NOTE):
            cell = rf"{{\scriptsize {_as_latex(notes)}}}"
            lines.append(rf"\multicolumn{{{count + 1}}}{{@{{}}l@{{}}}}{cell} \\")
        return "\n".join(
            [
                f"% {self.caption}",
                r"% It needs \usepackage{booktabs}. With graphicx, it shrinks to fit the line.",
                r"\begingroup\small\setlength{\tabcolsep}{4pt}%",
                rf"\sbox0{{\begin{{tabular}}{{@{{}}l{'c' * count}@{{}}}}",
                *lines,
                r"\end{tabular}}%",
                r"\ifdefined\resizebox\ifdim\wd0>\linewidth",
                r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
                r"\noindent\usebox0\endgroup",
                "",
            ]
        )

    def _blocks(self) -> list[range]:
        """The columns' positions, in as few blocks as fit the width."""
        widths = [_LETTER_POINTS * len(title) for title in self.columns]
        for _, entries in self.rows:
            widths += [
                _LETTER_POINTS * len(entry.shown_value) + _SMALL_LETTER_POINTS * len(entry.interval)
                for entry in entries
            ]
        names = _LETTER_POINTS * max(len(name) for name, _ in self.rows)
        room = 72.27 * self.width / _MOST_SHRINKING - names
        count = len(self.columns)
        block_count = math.ceil(count / max(1, room // (max(widths) + _GAP_POINTS)))
        size = math.ceil(count / block_count)
        return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _latex_groups(groups: list[str]) -> list[str]:
    """A row with each title over its columns, and a rule under each."""
    cells, rules = [""], ""
    end = 1
    for title, columns in itertools.groupby(groups):
        count = len(list(columns))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_as_latex(title)}}}")
        rules += rf"\cmidrule(lr){{{end + 1}-{end + count}}}"
        end += count
    return [_latex_row(cells), rules]


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_cell(entry: Entry) -> str:
    text = entry.shown_value.replace("–", "--")
    if entry.is_best:
        text = rf"\textbf{{{text}}}"
    # Without a dagger there is as much space, so that the digits line up.
    text += r"$^\dagger$" if entry.may_be_best else r"\phantom{$^\dagger$}"
    if entry.interval:
        interval = entry.interval.replace("± ", r"$\pm$")
        text += rf"{{\scriptsize{interval}}}"
    return text


def _as_latex(text: str) -> str:
    escaped = "".join(map(_latex_letter, text))
    return re.sub(r"-(?=-)", "-{}", escaped)  # or two hyphens would become a dash


def _latex_letter(letter: str) -> str:
    parts = unicodedata.normalize("NFKD", letter)  # the micro sign is then a mu
    base, accents = parts[0], parts[1:]
    if base not in _GREEK or not set(accents) <= _ACCENTS.keys():
        return _LATEX.get(letter, letter)
    formula = _GREEK[base]
    for accent in accents:
        formula = f"{_ACCENTS[accent]}{{{formula}}}"
    return f"${formula}$"


def _as_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\1", text)
