"""Pages for signing in and for managing keys and members."""
