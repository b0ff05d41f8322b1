"""Simulations, their runs, conversations and turns, and the tasks that play them."""
