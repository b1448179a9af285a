# LightGCN's split of Gowalla, with the parameters of the published values. See docs/methods.md.
# Put its two files, as columns of user and item, in data/gowalla beside this file.

study: compare
datasets:
  - name: gowalla
    splits: [{train: data/gowalla/train.csv.gz, test: data/gowalla/test.csv.gz}]

# The split has no selection set, so tuning takes a fifth of each user's training items.
holdout: {kind: given}

methods:
  - popularity
  - {name: rp3beta, params: {k: 777, alpha: 0.5663562, beta: 0.0010854, normalize: true}}
  - {name: gf_cf, params: {rank: 256, weight: 0.3}}
  - {name: slim, tune: auto}
  - {name: ials, tune: auto}
  - {name: bpr, tune: auto}

metrics: [recall@20, ndcg@20]
