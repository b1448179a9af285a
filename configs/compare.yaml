# The methods on the real ratings, with no aEst.

study: compare
datasets: [insteval, movielens-small]
holdout: {kind: random, repeats: 10, size: 0.1}
methods:
  - mean
  - bias
  - knn
  - mf
  - {name: mf, label: mf-covariates, adjust_for_covariates: true, cold_start: neighbours}
  - {name: als, label: als-tuned, tune: {rank: [5, 15], reg: [4, 7, 12]}}
  - soft_impute
  - regression
metrics: [rmse, mae, rmse_train]

# Each applies to the data sets that have it.
strata: [user_activity, item_popularity, service, genres]
