"""Percentiles, intervals and paired comparisons: numbers in, numbers out."""
