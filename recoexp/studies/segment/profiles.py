"""What the members of each segment are like, and what they rate or are rated by."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Ratings
from recoexp.evaluation.strata import covariate_levels
from recoexp.studies.segment.embedding import Side


def sizes(ratings: Ratings, of: Side, segments: Array) -> Iterator[dict[str, Any]]:
    of_ratings = segments[getattr(ratings, of)]
    for segment, size in enumerate(np.bincount(segments)):
        values = ratings.values[of_ratings == segment]
        yield {
            "segment": segment + 1,
            "size": int(size),
            "share": size / len(segments),
            "ratings": len(values),
            "ratings_each": len(values) / size,
            "whole_ratings_each": len(ratings) / len(segments),
            "mean_rating": float(values.mean()),
            "whole_mean_rating": float(ratings.values.mean()),
        }


def profiles(ratings: Ratings, of: Side, segments: Array) -> Iterator[dict[str, Any]]:
    """Each level's count in each segment: of members for their own covariates, else of ratings."""
    own = {column.name for column in getattr(ratings.covariates, of)}
    one_each = ratings.take(np.unique(getattr(ratings, of), return_index=True)[1])
    for name in ratings.covariates.names:
        counted, among = (one_each, "members") if name in own else (ratings, "ratings")
        groups = segments[getattr(counted, of)]
        totals = np.bincount(groups)
        for level, rows in covariate_levels(counted, name):
            counts = np.bincount(groups[rows], minlength=len(totals))
            for segment in range(len(totals) if len(rows) else 0):
                yield {
                    "segment": segment + 1,
                    "covariate": name,
                    "level": level,
                    "among": among,
                    "count": int(counts[segment]),
                    "total": int(totals[segment]),
                    "whole_count": len(rows),
                    "whole_total": len(groups),
                }
