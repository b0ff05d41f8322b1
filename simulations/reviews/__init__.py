"""Annotations, the review queue and agreement."""
