"""Metrics: what an evaluation measures besides assertions. None of them changes a verdict."""
