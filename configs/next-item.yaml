# Which film will each user rate next? These are the baselines that a sequential model must beat.
# See docs/config.md.

study: compare

# For a log of your own, write {path: clicks.csv}.
datasets:
  - {builtin: movielens-small, min_rating: 0, min_item_ratings: 5}

# A user's last item is the test. The one before it is for tuning, and is then in their history.
holdout: {kind: last, selection_in_history: true}

methods:
  - random
  - popularity
  - {name: rp3beta, tune: auto}
  - {name: ease, tune: auto}
  - {name: next_item, tune: auto}

metrics: [ndcg@10, recall@10, gini@10]
