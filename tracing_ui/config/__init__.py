"""Settings, routes, the ASGI and Celery apps and the `callsheet` command."""
