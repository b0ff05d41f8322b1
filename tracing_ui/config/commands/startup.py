"""What a command does before its own work: claim its port, load Django, bring the database up to date."""

import errno
import fcntl
import os
import socket

import click


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise click.ClickException(f"Port {port} is in use. Stop what holds it, or choose another port.") from None
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def load_django() -> None:
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tracing_ui.config.settings")
    try:
        django.setup()
    except OSError as error:
        raise click.ClickException(f"Cannot use {error.filename}: {error.strerror}. Set CALLSHEET_DATA_DIR.") from None
    except ValueError as error:
        raise click.ClickException(f"A CALLSHEET_* variable cannot be read: {error}.") from None


def open_database() -> None:
    """Load Django and apply pending migrations."""
    load_django()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import OperationalError, connection
    from django.db.migrations.executor import MigrationExecutor

    with (settings.DATA_DIR / "migrate.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            executor = MigrationExecutor(connection)
        except OperationalError as error:
            raise click.ClickException(f"Cannot open the database: {error}") from None
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
