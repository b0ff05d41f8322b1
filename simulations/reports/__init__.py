"""The pages and REST routes that show runs and transcripts."""
