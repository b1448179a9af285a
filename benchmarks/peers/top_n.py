"""The peers of a top-N method on one split, in their environment: top_n.py METHOD PARAMS SPLIT

It prints JSON with each peer's CPU seconds to fit, and the seconds and the nDCG@10 of irspack's
evaluation. The libraries cut to k neighbours in different ways, so the weights that are evaluated
are similaripy's, cut as recoexp cuts them. That further step is not timed.
"""

import json
import sys
import time

import implicit
import irspack
import numpy as np
import similaripy
from irspack.recommenders.base import BaseSimilarityRecommender
from scipy import sparse

QUIET = {"verbose": False, "num_threads": 1, "format_output": "csr"}


class GivenWeights(BaseSimilarityRecommender):
    def __init__(self, x, weights):
        super().__init__(x)
        self._W = sparse.csr_matrix(weights)

    def _learn(self):
        pass


def largest_in_rows(matrix, k):
    """Each row's k largest entries off the diagonal."""
    dense = matrix.toarray()
    np.fill_diagonal(dense, 0)
    np.put_along_axis(dense, np.argsort(-dense, axis=1, kind="stable")[:, k:], 0, axis=1)
    return sparse.csr_matrix(dense)


def item_knn(x, k, shrinkage):
    def with_implicit():
        model = implicit.nearest_neighbours.CosineRecommender(K=k + 1, num_threads=1)
        model.fit(x, show_progress=False)

    fits = {
        "similaripy": lambda: similaripy.cosine(x.T, k=k + 1, shrink=shrinkage, **QUIET),
        "implicit": with_implicit,
        "irspack": lambda: irspack.CosineKNNRecommender(
            x, shrinkage=shrinkage, normalize=True, top_k=k, n_threads=1
        ).learn(),
    }
    return fits, lambda fitted: GivenWeights(x, largest_in_rows(fitted["similaripy"], k).T)


def rp3beta(x, k, alpha, beta, normalize):
    fits = {
        "similaripy": lambda: similaripy.rp3beta(x.T, k=k + 1, alpha=alpha, beta=beta, **QUIET),
        "irspack": lambda: irspack.RP3betaRecommender(
            x, alpha=alpha, beta=beta, top_k=k, normalize_weight=normalize, n_threads=1
        ).learn(),
    }

    def model(fitted):
        weights = largest_in_rows(fitted["similaripy"], k)
        if normalize:
            weights = similaripy.normalization.normalize(weights, norm="l1")
        return GivenWeights(x, largest_in_rows(weights.T, k).T)

    return fits, model


def ease(x, reg):
    fits = {"irspack": lambda: irspack.DenseSLIMRecommender(x, reg=reg).learn()}
    return fits, lambda fitted: fitted["irspack"]


def ials(x, rank, reg, alpha, iterations):
    loss = {"loss_type": "ORIGINAL", "alpha0": 1, "reg": reg, "nu": 0}
    fits = {
        "irspack": lambda: irspack.IALSRecommender(
            alpha * x, n_components=rank, train_epochs=iterations, n_threads=1, **loss
        ).learn()
    }
    return fits, lambda fitted: fitted["irspack"]


def timed(function):
    started = time.process_time()
    result = function()
    return result, time.process_time() - started


def main(name, params, path):
    split = dict(np.load(path))

    def matrix(part):
        users, items = split[part]
        return sparse.csr_matrix((np.ones(len(users)), (users, items)), tuple(split["shape"]))

    train, test = matrix("train"), matrix("test")
    methods = {"item_knn": item_knn, "rp3beta": rp3beta, "ease": ease, "ials": ials}
    for fit in methods[name](train[:200, :300], **params)[0].values():
        fit()  # so that first calls are not timed
    fits, model_of = methods[name](train, **params)
    fitted, seconds = {}, {}
    for peer, fit in fits.items():
        fitted[peer], seconds[peer] = timed(fit)
    model = model_of(fitted)
    scores, ranking = timed(
        lambda: irspack.Evaluator(test, cutoff=10, n_threads=1).get_score(model)
    )
    print("\n" + json.dumps({"fits": seconds, "ranking": ranking, "ndcg": scores["ndcg"]}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3])
