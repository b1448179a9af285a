# A sweep on your own copy of Book-Crossing (Ziegler et al. 2005).
# Put its files in configs/data/, or change the paths, which start from this file's folder.
datasets:
  - name: book-crossing
    path: data/BX-Book-Ratings.csv
    columns: {user: User-ID, item: ISBN, rating: Book-Rating}
    missing: [0]            # here 0 means "not rated"
    scale: [1, 10]
    min_user_ratings: 5     # most users and books have a single rating
    min_item_ratings: 5
    users: {path: data/BX-Users.csv, key: User-ID, missing: ["NULL"]}
    covariates: [Age]

grid:
  n: [200, 400, 800]
  m: [200, 400, 800]
  density: [0.01, 0.025, 0.05]

methods:
  - mean
  - bias
  - knn
  - als
  - {name: mf, label: mf-with-age, adjust_for_covariates: true}
