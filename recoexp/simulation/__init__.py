"""aEst, its corners, and the NAs sprinkled on them."""
