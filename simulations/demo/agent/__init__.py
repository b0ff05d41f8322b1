"""A small shop assistant that runs as its own process and imports nothing from Callsheet."""
