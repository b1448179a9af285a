# The classic form of the experiment: aEst holds point predictions, and corners are not shuffled.
# Filled cells then have no noise, so errors come out far below those on real ratings, as
# fidelity.csv shows. See docs/statistics.md before you publish its numbers.

datasets: [insteval, movielens-small]
completion: {method: als, noise: none}
order: as_given
grid:
  n: [100, 200, 400]
  m: [100, 200, 400]
  density: [0.05, 0.1, 0.2]
holdout: {repeats: 10, size: 0.1}
methods:
  - bias
  - linear
  - knn
  - mf
  - {name: mf, label: nmf, params: {nonnegative: true}}
metrics: [mae, rmse]
