# The main experiment: how users (n), items (m) and density change each method's error and run time.
# `make run` runs it. docs/config.md explains every key.

seed: 1

# Both are installed with recoexp, so nothing is downloaded.
datasets:
  - insteval                    # 73,421 ratings of 1,128 lecturers by 2,972 students
  - movielens-small             # 100,004 ratings of 9,066 films by 671 users

# aEst: real ratings stay, and each missing cell gets a rating that looks like them. It is drawn
# five times, so that the intervals can include its own uncertainty.
completion: {method: bayes_mf, params: {rank: 10}, noise: calibrated, draws: 5}

# Every combination is a cell: the n × m north-west corner of a shuffled aEst, thinned to a density.
grid:
  n: [75, 150, 300, 600]
  m: [100, 200, 400, 800]
  density: [0.05, 0.1, 0.2, 0.4]

# Each repeat has its own shuffle, NAs and test ratings. They are dealt to the draws in turn.
holdout: {repeats: 10, size: 0.1}

# The baseline, a neighbourhood method and two factor methods.
methods: [bias, knn, mf, als]

# The first leads the figures and findings. mae_hidden is scored on up to 10,000 of the cells that
# were made NA; the smallest cell's holdout has only 38 ratings.
metrics: [mae_hidden, mae, rmse]

# What goes into a two-column paper. Changing these refits nothing.
figures:
  formats: [png, pdf]
  names: {insteval: InstEval, movielens-small: MovieLens}
  extra:
    - {name: density, x: density, at: {n: 600, m: 800}, methods: [bias, knn, als],
       relative_to: bias, width: 3.3in}
tables:
  - {name: main, columns: density, at: {n: 600, m: 800}}
