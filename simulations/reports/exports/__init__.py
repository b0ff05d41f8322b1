"""A run as JSON Lines, and its annotations as CSV. Both stream."""
