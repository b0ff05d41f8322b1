"""The forms for scenarios, their assertions and their files."""
