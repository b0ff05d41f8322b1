"""A whole installation in one file, which either kind of database can take in."""
