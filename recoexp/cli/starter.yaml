# A sweep: how users (n), items (m) and density change each method's error and run time.
# Run it with `recoexp run` and this file's name. Add --dry-run to see the cells first.

seed: 1

datasets:
  - movielens-small             # built in, with no download; so is insteval
  # - path: ratings.csv         # your own file, relative to this one
  #   columns: {user: userId, item: movieId, rating: rating}
  #   min_user_ratings: 5
  #   min_item_ratings: 5

# Every combination is a cell. n and m can be at most the data's users and items.
grid:
  n: [100, 200, 400]
  m: [100, 200, 400]
  density: [0.05, 0.1, 0.2]

holdout:
  repeats: 10                   # two for each of the five draws of the completed matrix
  size: 0.1                     # a share of each cell's ratings

# `recoexp methods` lists them all, with their parameters.
methods:
  - mean
  - bias
  - knn
  - als
  # - {name: mf, label: mf-20, params: {rank: 20}}
  # - {name: als, label: als-tuned, tune: {rank: [5, 10], reg: [5, 15]}}

# The first leads the figures and findings. mae_hidden is scored on the cells that were made NA,
# which are far more than a holdout has, so its intervals are narrower.
metrics: [mae_hidden, mae, rmse]
