"""The tables that `save` names, with the data's own IDs."""

from collections import defaultdict

import numpy as np
import pandas as pd

from recoexp.reporting.frames import Tables, stacked
from recoexp.studies.compare.records import CompareFit


def saved_tables(fits: list[CompareFit], metrics: list[str]) -> Tables:
    parts = defaultdict(list)
    for fit in fits:
        saved = fit.record.saved
        if saved is None:
            continue
        coordinates = {"dataset": fit.at.dataset, "repeat": fit.at.repeat, "method": fit.method}
        for name, columns in saved.tables.items():
            table = pd.DataFrame(coordinates | columns)
            for role in saved.ids.keys() & columns.keys():
                table[role] = np.array(saved.ids[role], object)[columns[role]]
            scores = [metric for metric in metrics if metric in columns]  # in the config's order
            parts[name].append(table[[*table.columns.drop(scores), *scores]])
    return {name: stacked(of_each_fit) for name, of_each_fit in parts.items()}
