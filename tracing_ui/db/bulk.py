"""Writes of many rows for the ingest path, where building a model instance a row costs more than the write."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, connections, models


def insert_rows(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values go to the driver as they are: integers, text, bytes, booleans and None."""
    quote = connection.ops.quote_name
    names, slots = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({slots})", list(rows))


def update_rows(model: type[models.Model], names: Sequence[str], instances: Iterable[models.Model]) -> None:
    """Like `bulk_update`, which spends milliseconds a row on building its CASE expressions."""
    database = connections["default"]
    quote = database.ops.quote_name
    by_name = {field.name: field for field in model._meta.concrete_fields}
    fields = [*(by_name[name] for name in names), model._meta.pk]
    *changes, match = (f"{quote(str(field.column))} = %s" for field in fields)
    rows = [[field.get_db_prep_save(getattr(row, field.attname), database) for field in fields] for row in instances]
    with database.cursor() as cursor:
        cursor.executemany(f"UPDATE {quote(model._meta.db_table)} SET {', '.join(changes)} WHERE {match}", rows)
