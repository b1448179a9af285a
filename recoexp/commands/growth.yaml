# What would more users, more items, or more from each user buy? Run this with `recoexp run`.
# The data have $size.

seed: 1

# A path starts from this file's folder.
datasets:
  - $dataset

# Every size is a part of the real data, and nothing is simulated.
population: real

# Users, items and density, as multiples of the data's own.
grid:
  $grid

$holdout

# `recoexp methods` lists them all. An entry can also be {name: NAME, params: {...}, tune: {...}}.$remarks
methods:
  - $methods

# The first leads the figures and findings.
metrics: [$metrics]
