"""Judging one method on one split: tuning, fitting, scoring, and the record of the fit."""
