"""The peers of a top-N method on one split, in their environment: top_n.py METHOD PARAMS SPLIT

It prints JSON with each peer's CPU seconds to fit, and the seconds and the nDCG@10 of irspack's
evaluation. The libraries cut to k neighbours in different ways, so for all of them the weights that
are evaluated are similaripy's, cut as recoexp cuts them. That further step is not timed.
"""

import json
import sys
import time
from functools import partial

import cornac
import fastslim
import implicit
import irspack
import numpy as np
import similaripy
from irspack.recommenders.base import BaseRecommender, BaseSimilarityRecommender
from scipy import sparse

QUIET = {"verbose": False, "num_threads": 1, "format_output": "csr"}


class GivenWeights(BaseSimilarityRecommender):
    def __init__(self, x, weights):
        super().__init__(x)
        self._W = sparse.csr_matrix(weights)

    def _learn(self):
        pass


class GivenFactors(BaseRecommender):
    def __init__(self, x, users, items, effects=0):
        super().__init__(x)
        self.users, self.items, self.effects = users, items, effects

    def _learn(self):
        pass

    def get_score(self, users):
        return self.users[users] @ self.items.T + self.effects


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
    return fits, lambda fitted, _: GivenWeights(x, largest_in_rows(fitted["similaripy"], k).T)


def rp3beta(x, k, alpha, beta, normalize):
    fits = {
        "similaripy": lambda: similaripy.rp3beta(x.T, k=k + 1, alpha=alpha, beta=beta, **QUIET),
        "irspack": lambda: irspack.RP3betaRecommender(
            x, alpha=alpha, beta=beta, top_k=k, normalize_weight=normalize, n_threads=1
        ).learn(),
    }

    def model(fitted, _):
        weights = largest_in_rows(fitted["similaripy"], k)
        if normalize:
            weights = similaripy.normalization.normalize(weights, norm="l1")
        return GivenWeights(x, largest_in_rows(weights.T, k).T)

    return fits, model


def ease(x, reg):
    fits = {"irspack": lambda: irspack.DenseSLIMRecommender(x, reg=reg).learn()}
    return fits, dict.get


def slim(x, reg, reg_l1):
    """Each has about the fewest passes that keep its nDCG@10, far fewer than its default."""
    penalties = {"alpha": (reg + reg_l1) / x.shape[0], "l1_ratio": reg_l1 / (reg + reg_l1)}
    fits = {
        "irspack": lambda: irspack.SLIMRecommender(x, n_iter=3, n_threads=1, **penalties).learn(),
        "fastslim": lambda: GivenWeights(x, fastslim.fit(x, reg_l1, reg, tol=0.01, n_threads=1)),
    }
    return fits, dict.get


def fitted_by_implicit(model, x):
    model.fit(x.astype(np.float32), show_progress=False)
    return GivenFactors(x, model.user_factors, model.item_factors)


def ials(x, rank, reg, alpha, iterations):
    loss = {"loss_type": "ORIGINAL", "alpha0": 1, "reg": reg, "nu": 0}
    settings = {"alpha": 1 + alpha, "iterations": iterations, "num_threads": 1, "random_state": 1}
    fits = {
        "irspack": lambda: irspack.IALSRecommender(
            alpha * x, n_components=rank, train_epochs=iterations, n_threads=1, **loss
        ).learn(),
        "implicit": lambda: fitted_by_implicit(
            implicit.als.AlternatingLeastSquares(rank, reg, **settings), x
        ),
    }
    return fits, dict.get


def bpr(x, rank, epochs):
    """Each has the same rank and epochs as ours, and the best of a few step sizes and penalties."""
    ids = [{code: code for code in range(size)} for size in x.shape]
    data = cornac.data.Dataset(*x.shape, *ids, (*x.nonzero(), np.ones(x.nnz)))

    def with_cornac():
        rates = {"learning_rate": 0.05, "lambda_reg": 0.01}
        model = cornac.models.BPR(k=rank, max_iter=epochs, seed=1, **rates).fit(data)
        return GivenFactors(x, model.u_factors, model.i_factors, model.i_biases)

    settings = {"iterations": epochs, "num_threads": 1, "random_state": 1}
    fits = {
        "Cornac": with_cornac,
        "implicit": lambda: fitted_by_implicit(
            implicit.bpr.BayesianPersonalizedRanking(rank, 0.02, 0.005, **settings), x
        ),
    }
    return fits, dict.get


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
    method = {each.__name__: each for each in (item_knn, rp3beta, ease, slim, ials, bpr)}[name]
    for fit in method(train[:200, :300], **params)[0].values():
        fit()  # so that first calls are not timed
    fits, model_of = method(train, **params)
    fitted, found = {}, {}
    for peer, fit in fits.items():
        fitted[peer], seconds = timed(fit)
        found[peer] = [seconds]
    for peer in fits:
        evaluator = irspack.Evaluator(test, cutoff=10, n_threads=1)
        scores, seconds = timed(partial(evaluator.get_score, model_of(fitted, peer)))
        found[peer] += [seconds, scores["ndcg"]]
    print("\n" + json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3])
