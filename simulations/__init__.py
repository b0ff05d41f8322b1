"""Plays conversations against agents, and grades and reviews them."""
