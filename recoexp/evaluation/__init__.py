"""Metrics and tuning: fit, clip, score and time one method on one split."""
