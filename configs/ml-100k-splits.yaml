# MovieLens 100K's five given splits, on which other tools publish their errors.
# The data is downloaded once. For a copy of your own, write {builtin: ml-100k, path: FOLDER}.

study: compare
datasets: [ml-100k]
holdout: {kind: given}
methods:
  - mean
  - user_mean
  - bias
  - random_effects
  - slope_one
  - knn
  - mf
  - soft_impute
  - implicit_als
  - als
  - bayes_mf
  - {name: bayes_mf, label: with feedback, params: {implicit_feedback: true}}
  - {name: bayes_mf, label: with both, params: {implicit_feedback: true, covariates: true}}
  - name: bayes_mf
    label: with both, larger
    params: {implicit_feedback: true, covariates: true, rank: 20, sweeps: 500}
metrics: [rmse, mae]
strata: [gender, user_activity, item_popularity]
