"""Transcripts made elsewhere."""
