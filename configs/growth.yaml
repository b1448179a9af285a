# What would more users, more items or more ratings per user buy? Every cell is a part of the real
# ratings. Afterwards, try: recoexp forecast results/growth --n 3x

datasets: [insteval, movielens-small]
population: real

# Multiples of each data set's own size. This is also the grid that is chosen if there is none.
grid:
  n: [0.25x, 0.5x, 1x]
  m: [0.25x, 0.5x, 1x]
  density: [0.125x, 0.25x, 0.5x, 1x]

methods: [bias, knn, mf, als]
metrics: [mae, rmse]
