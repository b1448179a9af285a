# Which covariates predict a rating? Features are ordered by p-value, and judged by prediction.

study: select
datasets:
  - insteval
  - movielens-small
  # A plain table works too:
  # - {path: players.csv, layout: table, target: Weight, covariates: [Position, Height, Age]}
holdout: {repeats: 10, size: 0.1}
rank_on: training   # all is the classic procedure, in which the test rows have a say in the order
metrics: [rmse, mae]
