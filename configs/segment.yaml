# Do students fall into groups, and do different views of their ratings find the same ones?

study: segment
datasets: [insteval]
of: users
k: [2, 3, 4]   # the one with the best silhouette is kept
representations:
  - zeros
  - {pca: 10}
  - {completed: soft_impute}
  - {factors: als, params: {rank: 5}}
  # Two rank-1 models of the likes. The report gives the correlation of their factors.
  - {factors: logistic_mf, binarize: 4, params: {rank: 1, reg: 1}}
  - {factors: soft_impute, binarize: 4, params: {rank: 1}}
