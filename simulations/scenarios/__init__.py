"""Scenarios, their files and the simulated user."""
