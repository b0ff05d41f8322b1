"""Transactions and model fields that behave alike on SQLite and PostgreSQL."""
