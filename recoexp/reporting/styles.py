"""The colour, marker and dashes of each series. The last two identify it in grey print too."""

import zlib
from typing import Any

_COLOURS = (
    *("#555555", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#332288", "#56B4E9", "#882255", "#999933", "#000000", "#44AA99"),
)
_MARKERS = "osv^DPX<>*hpd"
_DASHES = ((0, (1, 1.5)), "solid", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)))

# The place in those lists that each built-in method asks for. Where two meet, the earlier keeps it.
_PLACES = {
    **{"mean": 0, "bias": 1, "knn": 2, "als": 3, "mf": 4, "slope_one": 5, "bayes_mf": 6},
    **{"implicit_als": 7, "soft_impute": 8, "regression": 9, "linear": 10, "random_effects": 11},
    **{"popularity": 10, "item_knn": 8, "rp3beta": 5, "ease": 6, "ials": 7, "user_knn": 9},
    **{"next_item": 2, "gf_cf": 3, "slim": 1, "bpr": 4, "pure_svd": 11, "random": 0},
    **{"implicit_bpr": 11, "implicit_lmf": 4, "logistic_mf": 6},
    **{"user_mean": 9, "item_mean": 11, "moments": 10},
}

Style = dict[str, Any]


def line_style(place: int) -> Style:
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "linestyle": _DASHES[place % len(_DASHES)],
    }


def method_styles(names_by_label: dict[str, str]) -> dict[str, Style]:
    """A style for each label. It depends on the method, and not on its place in the config.

    A method gives way only to one that asks for the same style, and then takes the next free one.
    """

    def wish(label: str) -> int:
        return _PLACES.get(names_by_label[label], zlib.crc32(label.encode()) % len(_COLOURS))

    def priority(label: str) -> tuple[bool, int, str]:
        name = names_by_label[label]
        rank = list(_PLACES).index(name) if name in _PLACES else len(_PLACES)
        return label != name or name not in _PLACES, rank, label

    places: dict[str, int] = {}
    labels = sorted(names_by_label, key=priority)
    for label in labels:
        if wish(label) not in places.values():
            places[label] = wish(label)
    for label in labels:
        if label not in places:
            colours = len(_COLOURS)
            in_turn = [(wish(label) + step) % colours for step in range(colours)]
            in_turn += range(colours, colours + len(labels))
            places[label] = next(place for place in in_turn if place not in places.values())
    return {label: line_style(places[label]) for label in names_by_label}
