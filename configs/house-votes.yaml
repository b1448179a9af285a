# 0/1 ratings: the votes of 435 members of the US House on 16 bills in 1984.
# The data is downloaded once. For a copy of your own, write {builtin: house-votes, path: FILE}.

study: compare
datasets: [house-votes]
holdout: {kind: kfold, folds: 10}
methods:
  - mean
  - item_mean
  - logistic_mf
  - {name: logistic_mf, label: logistic_mf-tuned, tune: {rank: [1, 2, 3], reg: [0.3, 1, 3]}}
  - soft_impute
  - {name: regression, label: boosting, params: {learner: boosting}}
metrics: [accuracy, auc, log_loss]
strata: [party]
