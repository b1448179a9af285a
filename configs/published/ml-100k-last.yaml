# The split of MovieLens 100K by Chin, Chen and Cong (2022), with their parameters. See
# docs/methods.md. Put its files in data/ml-100k-last beside this file.

study: compare
datasets:
  - name: ml-100k-last
    splits: [{train: data/ml-100k-last/train.csv, test: data/ml-100k-last/test.csv}]

holdout: {kind: given}

methods:
  - {name: item_knn, params: {k: 227, shrinkage: 5}}
  - {name: rp3beta, params: {k: 441, alpha: 0, beta: 0.48936, normalize: true}}
  - {name: ease, params: {reg: 250}}

metrics: [ndcg@10, recall@10]
