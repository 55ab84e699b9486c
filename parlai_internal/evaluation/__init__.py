"""Scores with their doubt: metrics, significance, reports and experiment recipes."""
