"""Making an assertion from the calls of a transcript, and trying it there."""
