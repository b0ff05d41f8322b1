"""Connecting an agent's traces: the set-up that each framework needs, and the check that it works."""
