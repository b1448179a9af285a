"""A sweep as a user would write it with Surprise: sweep.py MATRIX.npy CONFIG.json

The completed matrix is handed to it, and it draws no figure. It prints each method's mean MAE.
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from surprise import SVD, BaselineOnly, Dataset, KNNBaseline, Reader, accuracy
from surprise.model_selection import train_test_split

matrix, config = np.load(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
reader = Reader(rating_scale=(matrix.min(), matrix.max()))
similarity = {"name": "pearson_baseline", "user_based": False}
methods = {
    "bias": BaselineOnly(verbose=False),
    "mf": SVD(n_factors=16, random_state=0),
    "knn": KNNBaseline(sim_options=similarity, verbose=False),
}
rng, rows = np.random.default_rng(1), []
for repeat in range(config["holdout"]["repeats"]):
    shuffled = matrix[np.ix_(*map(rng.permutation, matrix.shape))]
    for n, m, density in itertools.product(*config["grid"].values()):
        users, items = np.divmod(rng.choice(n * m, round(density * n * m), replace=False), m)
        frame = pd.DataFrame({"user": users, "item": items, "rating": shuffled[users, items]})
        train, test = train_test_split(
            Dataset.load_from_df(frame, reader), 0.1, random_state=repeat
        )
        for name, method in methods.items():
            predictions = method.fit(train).test(test)
            errors = accuracy.mae(predictions, False), accuracy.rmse(predictions, False)
            rows.append((name, *errors))
print(
    pd.DataFrame(rows, columns=["method", "mae", "rmse"]).groupby("method")["mae"].mean().to_json()
)
