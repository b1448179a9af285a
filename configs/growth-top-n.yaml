# What would more users or more likes per user buy top-10 lists? Every cell is a part of the real
# data, as interactions have no aEst.

datasets:
  - {builtin: movielens-small, feedback: interactions, min_rating: 4, min_item_ratings: 3}

# All cells keep all items, so that their lists are drawn from the same catalogue.
grid:
  n: [0.25x, 0.5x, 1x]
  m: [1x]
  density: [0.125x, 0.25x, 0.5x, 1x]

methods: [popularity, item_knn, rp3beta, ease, ials]
metrics: [ndcg@10, recall@10]
