"""Assertion shapes and matching. Nothing here imports Django."""
