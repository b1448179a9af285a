"""A Python peer on one split, in the peers' environment: fits.py PEER TRAIN TEST

It prints CPU seconds from arrays to a fitted model, the same to predictions, and the RMSE.
"""

import sys
import time

import cmfrec
import myfm
import numpy as np
import pandas as pd
import surprise
from scipy import sparse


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


def with_myfm(users, items, ratings):
    n, m = 943, 1682

    def indicators(u, i):
        columns = np.column_stack([u, n + i]).ravel()
        starts = np.arange(0, len(columns) + 1, 2)
        return sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(u), n + m))

    model = myfm.MyFMRegressor(rank=10, random_seed=0)
    options = {"n_iter": 200, "n_kept_samples": 195, "group_shapes": [n, m]}
    model.fit(indicators(users, items), ratings, callback=lambda *_: (False, None), **options)
    return lambda u, i: model.predict(indicators(u, i))


def read(path):
    users, items, ratings = np.loadtxt(path, unpack=True)
    return users.astype(int), items.astype(int), ratings


if __name__ == "__main__":
    peers = {"baseline": baseline, "knn": neighbours, "cmfrec": with_cmfrec, "myfm": with_myfm}
    train, test = read(sys.argv[2]), read(sys.argv[3])
    peers[sys.argv[1]](*(column[::40] for column in train))  # so that first calls are not timed
    started = time.process_time()
    predict = peers[sys.argv[1]](*train)
    fitted = time.process_time()
    predictions = np.clip(predict(*test[:2]), 1, 5)
    ended = time.process_time()
    print(fitted - started, ended - started, np.sqrt(np.mean((predictions - test[2]) ** 2)))
