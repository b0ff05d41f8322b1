"""Fixtures that start real parts, and builders of test data."""

PASSWORD = "a long password"
