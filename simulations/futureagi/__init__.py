"""The routes that Future AGI's client calls."""
