# Top-10 lists on real data: which films will each user pick and like? See docs/paper.md.

study: compare

# For a log of your own, write {path: clicks.csv}.
datasets:
  - {builtin: movielens-small, feedback: interactions, min_rating: 4, min_item_ratings: 3}

# A fifth of each user's likes. Without this line, a log with times is tested on its latest rows.
holdout: {kind: per_user, size: 0.2, repeats: 5}

# Every method with parameters gets the same 20 combinations, on a part of its training likes.
methods:
  - popularity
  - {name: item_knn, tune: auto}
  - {name: user_knn, tune: auto}
  - {name: rp3beta, tune: auto}
  - {name: ease, tune: auto}
  - {name: ials, tune: auto}

metrics: [ndcg@10, recall@10, coverage@10, novelty@10]
strata: [user_activity, item_popularity]
save: [recommendations]
