# A small sweep that takes a few seconds, to check an installation.

datasets: [insteval]
completion: {params: {sweeps: 40}}
grid: {n: [100, 200], m: [100, 200], density: [0.1, 0.2]}
holdout: {repeats: 10}
methods: [mean, bias, als]
metrics: [mae_hidden, mae]
