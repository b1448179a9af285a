"""What results tell their reader, in the terminal, on the page and in a notebook."""

from dataclasses import dataclass, field

import pandas as pd

from recoexp import wording
from recoexp.reporting.display import Names
from recoexp.reporting.findings import ALL_DATASETS, Finding
from recoexp.reporting.sentences import Sentence, in_words

_MOST_DECIMALS = 9


@dataclass(frozen=True)
class DisplayTable:
    """A table for people to read."""

    title: str
    table: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Conclusions:
    findings: list[Finding] = field(default_factory=list)
    captions: dict[str, str] = field(default_factory=dict)  # what a data set's scores stand for
    cautions: list[str] = field(default_factory=list)
    overview: list[DisplayTable] = field(default_factory=list)  # what the terminal shows
    tables: list[DisplayTable] = field(default_factory=list)  # what the page and a notebook show
    more: list[DisplayTable] = field(default_factory=list)  # folded, and only on the page
    limits: list[str] = field(default_factory=list)  # of the study's design; only on the page
    name: Names = field(default_factory=Names)

    @property
    def sentences(self) -> list[str]:
        """The findings, each in a form that can stand alone."""
        return [
            f"{self.prefix(finding.dataset)}{in_words(finding, self.name)}"
            for finding in self.findings
        ]

    def prefix(self, dataset: str) -> str:
        return "" if dataset == ALL_DATASETS else f"{self.name(dataset)}: "

    @property
    def distinct_captions(self) -> list[str]:
        """One that all data sets share is given once, and any other with its data set's name."""
        shared = [text for text in self.captions.values() if text]
        if len(set(shared)) == 1 and len(shared) == len(self.captions):
            return shared[:1]
        return [self.prefix(name) + text for name, text in self.captions.items() if text]

    @property
    def by_dataset(self) -> dict[str, list[Sentence]]:
        groups: dict[str, list[Sentence]] = {}
        for finding in self.findings:
            groups.setdefault(finding.dataset, []).append(in_words(finding, self.name))
        return groups


def plus_minus(rows: pd.DataFrame) -> list[str]:
    """Each row's mean ± half its interval, both with the same number of decimals."""
    texts = []
    for mean, half in zip(rows["mean"], rows["ci_high"] - rows["mean"], strict=True):
        text = wording.number(mean)
        if not pd.isna(half):
            text += f" ± {half:,.{min(wording.decimals(mean), _MOST_DECIMALS)}f}"
        texts.append(text)
    return texts
