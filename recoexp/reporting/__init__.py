"""What the studies' reports share: statistics, CSV files, the look of figures, and the page."""
