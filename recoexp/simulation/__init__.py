"""Where a sweep's trials come from: aEst with its corners and sprinkling, or the real ratings."""
