"""What the members of each segment are like, and what they rate or are rated by.

`segments` holds each user's or item's segment, from 0. The rows that are returned count from 1.
"""

from typing import Literal

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Ratings
from recoexp.evaluation.strata import covariate_levels
from recoexp.studies.segment.config import MemberKind
from recoexp.studies.segment.records import LevelCount, SegmentSize


def segment_sizes(ratings: Ratings, of: MemberKind, segments: Array) -> list[SegmentSize]:
    segment_of_rating = segments[getattr(ratings, of)]
    rows = []
    for segment, size in enumerate(np.bincount(segments)):
        values = ratings.values[segment_of_rating == segment]
        rows.append(
            SegmentSize(
                segment=segment + 1,
                size=int(size),
                share=size / len(segments),
                ratings=len(values),
                ratings_each=len(values) / size,
                whole_ratings_each=len(ratings) / len(segments),
                mean_rating=float(values.mean()),
                whole_mean_rating=float(ratings.values.mean()),
            )
        )
    return rows


def segment_profiles(ratings: Ratings, of: MemberKind, segments: Array) -> list[LevelCount]:
    """Count each level of each covariate in each segment.

    A covariate of the members, such as a user's age, is counted once for each member. Any other,
    such as the genres that a user rates, is counted once for each rating.
    """
    of_members = {column.name for column in getattr(ratings.covariates, of)}
    _, first_ratings = np.unique(getattr(ratings, of), return_index=True)
    one_per_member = ratings.take(first_ratings)
    rows = []
    for name in ratings.covariates.names:
        if name in of_members:
            rows += _count_levels(one_per_member, name, "members", of, segments)
        else:
            rows += _count_levels(ratings, name, "ratings", of, segments)
    return rows


def _count_levels(
    ratings: Ratings,
    covariate: str,
    among: Literal["members", "ratings"],
    of: MemberKind,
    segments: Array,
) -> list[LevelCount]:
    segment_of_rating = segments[getattr(ratings, of)]
    totals = np.bincount(segment_of_rating)
    rows = []
    for level, positions in covariate_levels(ratings, covariate):
        if len(positions) == 0:
            continue
        counts = np.bincount(segment_of_rating[positions], minlength=len(totals))
        for segment in range(len(totals)):
            rows.append(
                LevelCount(
                    segment=segment + 1,
                    covariate=covariate,
                    level=level,
                    among=among,
                    count=int(counts[segment]),
                    total=int(totals[segment]),
                    whole_count=len(positions),
                    whole_total=len(ratings),
                )
            )
    return rows
