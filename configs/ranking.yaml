# Top-10 lists, judged against aEst's rating of every item that a user has not rated. They show
# which items a user would rate highly. For which items a user will pick, see top-n.yaml.

datasets: [movielens-small]

# Active users and popular items keep more of their ratings, as in real data.
sprinkle: popularity

# One axis at a time, through one point.
grid:
  n: [150, 300, 600]
  m: [200, 400, 800]
  density: [0.025, 0.05, 0.1, 0.2]
  around: {n: 300, m: 400, density: 0.1}

holdout: {repeats: 10}

# The last three only rank, so their mae_hidden is empty.
methods: [mean, bias, knn, als, popularity, implicit_bpr, implicit_lmf]
metrics: [ndcg@10, precision@10, recall@10, mae_hidden]
