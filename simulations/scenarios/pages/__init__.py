"""The pages for scenarios, their assertions and their files."""
