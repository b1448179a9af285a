"""A Python peer on one split, in the peers' environment: fits.py PEER TRAIN TEST

The covariates of users and of items are in users.npz and items.npz, beside TRAIN.
It prints CPU seconds from arrays to a fitted model, the same to predictions, and the RMSE.
"""

import sys
import time
from pathlib import Path

import cmfrec
import myfm
import numpy as np
import pandas as pd
import surprise
from scipy import sparse

USERS, ITEMS = 943, 1682


def with_surprise(algorithm, users, items, ratings):
    frame = pd.DataFrame({"user": users, "item": items, "rating": ratings})
    data = surprise.Dataset.load_from_df(frame, surprise.Reader(rating_scale=(1, 5)))
    algorithm.fit(data.build_full_trainset())
    return lambda u, i: [
        algorithm.predict(*pair).est for pair in zip(u.tolist(), i.tolist(), strict=True)
    ]


def baseline(*train):
    return with_surprise(surprise.BaselineOnly(verbose=False), *train)


def neighbours(*train):
    options = {"name": "pearson_baseline", "user_based": False, "shrinkage": 100}
    return with_surprise(surprise.KNNBaseline(k=40, sim_options=options, verbose=False), *train)


def with_cmfrec(users, items, ratings):
    frame = pd.DataFrame({"UserId": users, "ItemId": items, "Rating": ratings})
    return (
        cmfrec.CMF(k=40, lambda_=15, nthreads=1, verbose=False, random_state=1).fit(frame).predict
    )


def with_lenskit(scorer, users, items, ratings):
    """Its scorer is asked directly, once for each user, which is quicker than its batch runner."""
    from lenskit.data import ItemList, RecQuery, from_interactions_df

    frame = pd.DataFrame({"user_id": users, "item_id": items, "rating": ratings})
    data = from_interactions_df(frame)
    scorer.train(data)
    needs_history = "knn" in type(scorer).__module__

    def predict(u, i):
        result = np.empty(len(u))
        for user, rows in pd.Series(u).groupby(u).indices.items():
            query = RecQuery(user_id=user)
            if needs_history:
                query = RecQuery(user_id=user, user_items=data.user_row(user))
            result[rows] = scorer(query, ItemList(item_ids=i[rows])).scores()
        return np.where(np.isnan(result), ratings.mean(), result)

    return predict


def lenskit_neighbours(*train):
    from lenskit.knn import ItemKNNScorer

    return with_lenskit(ItemKNNScorer(max_nbrs=40), *train)


def lenskit_als(*train):
    from lenskit.als import BiasedMFScorer

    return with_lenskit(BiasedMFScorer(), *train)


def myfm_model(x, ratings, **options):
    model = myfm.MyFMRegressor(rank=10, random_seed=0)
    options |= {"n_iter": 200, "n_kept_samples": 195, "callback": lambda *_: (False, None)}
    return model.fit(x, ratings, **options) or model


def with_myfm(users, items, ratings):
    def indicators(u, i):
        columns = np.column_stack([u, USERS + i]).ravel()
        starts = np.arange(0, len(columns) + 1, 2)
        return sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(u), USERS + ITEMS))

    model = myfm_model(indicators(users, items), ratings, group_shapes=[USERS, ITEMS])
    return lambda u, i: model.predict(indicators(u, i))


def myfm_with_feedback(users, items, ratings, covariates=((), ())):
    """A relation block for each side, with its IDs, what it rated, and its groups of covariates."""
    rated = sparse.csr_matrix((np.ones(len(users)), (users, items)), (USERS, ITEMS))
    sides = []
    for matrix, more in zip((rated, rated.T), covariates, strict=True):
        lengths = np.sqrt(np.maximum(matrix.sum(axis=1), 1))
        sides.append([sparse.identity(matrix.shape[0]), matrix.multiply(1 / lengths), *more])
    features = [sparse.csr_matrix(sparse.hstack(groups)) for groups in sides]

    def blocks(*codes):
        return [myfm.RelationBlock(*side) for side in zip(codes, features, strict=True)]

    shapes = [group.shape[1] for groups in sides for group in groups]
    model = myfm_model(None, ratings, X_rel=blocks(users, items), group_shapes=shapes)
    return lambda u, i: model.predict(None, blocks(u, i))


def myfm_with_covariates(*train):
    files = [np.load(Path(sys.argv[2]).with_name(name)) for name in ("users.npz", "items.npz")]
    return myfm_with_feedback(
        *train, [list(map(sparse.csr_matrix, file.values())) for file in files]
    )


def read(path):
    users, items, ratings = np.loadtxt(path, unpack=True)
    return users.astype(int), items.astype(int), ratings


if __name__ == "__main__":
    peers = {"baseline": baseline, "knn": neighbours, "cmfrec": with_cmfrec, "myfm": with_myfm}
    peers |= {"lenskit_knn": lenskit_neighbours, "lenskit_als": lenskit_als}
    peers |= {"myfm_feedback": myfm_with_feedback, "myfm_covariates": myfm_with_covariates}
    train, test = read(sys.argv[2]), read(sys.argv[3])
    peers[sys.argv[1]](*(column[::40] for column in train))  # so that first calls are not timed
    started = time.process_time()
    predict = peers[sys.argv[1]](*train)
    fitted = time.process_time()
    predictions = np.clip(predict(*test[:2]), 1, 5)
    ended = time.process_time()
    print(fitted - started, ended - started, np.sqrt(np.mean((predictions - test[2]) ** 2)))
