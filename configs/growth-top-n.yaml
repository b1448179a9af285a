# What would more users or more likes per user buy top-10 lists? Every cell is a part of the real
# data, as interactions have no aEst.

datasets:
  - {builtin: movielens-small, feedback: interactions, min_rating: 4, min_item_ratings: 3}

# All cells keep all items, so that their lists are drawn from the same catalogue.
grid:
  n: [0.25x, 0.5x, 1x]
  m: [1x]
  density: [0.125x, 0.25x, 0.5x, 1x]

# A fifth of each user's likes. Without this line, a log with times is tested on its latest rows.
holdout: {kind: per_user, size: 0.2, repeats: 4}

# Tuned in every cell, as defaults would decide the small ones.
methods:
  - popularity
  - {name: item_knn, tune: auto, trials: 10}
  - {name: rp3beta, tune: auto, trials: 10}
  - {name: ease, tune: auto, trials: 6}
  - {name: ials, tune: auto, trials: 10, params: {rank: 32}}

metrics: [ndcg@10, recall@10]
