# A sweep on your own copy of Jester (Goldberg et al. 2001), a matrix of users × 100 jokes.
# Save the spreadsheet as CSV in configs/data/, or change the path, which starts from this folder.
datasets:
  - name: jester
    path: data/jester-data-1.csv
    layout: wide
    header: false
    ignore: [1]             # the number of jokes that the user rated
    missing: [99]           # 0 is a rating
    scale: [-10, 10]

grid:
  n: [250, 500, 1000]
  m: [25, 50, 100]
  density: [0.1, 0.2, 0.4]

methods: [mean, bias, knn, mf, als]
