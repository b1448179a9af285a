# Top-10 lists on real data: which films will each user pick and like? See docs/top-n.md.

study: compare

# For a log of your own, write {path: clicks.csv}.
datasets:
  - {builtin: movielens-small, feedback: interactions, min_rating: 4, min_item_ratings: 3}

# A fifth of each user's likes. kind: last or kind: time would test on the latest ones.
holdout: {kind: per_user, size: 0.2, repeats: 5}

methods:
  - popularity
  - {name: item_knn, tune: {k: [50, 100, 200], shrinkage: [0, 10, 30]}}
  - {name: user_knn, tune: {k: [25, 50, 100], shrinkage: [0, 10, 30]}}
  - {name: rp3beta, tune: {alpha: [0.2, 0.4, 0.8], beta: [0.2, 0.4, 0.6]}}
  - {name: ease, tune: {reg: [30, 100, 300, 1000]}}
  - {name: ials, tune: {reg: [30, 60], alpha: [3, 8]}}

metrics: [ndcg@10, recall@10, coverage@10, novelty@10]
strata: [user_activity, item_popularity]
save: [recommendations]
