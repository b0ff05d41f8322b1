"""Evaluations, verdicts and metrics."""
