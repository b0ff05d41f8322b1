"""The product's settings, on a data folder of their own and untouched by the developer's CALLSHEET_* variables."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("CALLSHEET_", "OTEL_"))]:
    del os.environ[name]
os.environ["CALLSHEET_DATA_DIR"] = tempfile.mkdtemp(prefix="callsheet-tests-")
atexit.register(shutil.rmtree, os.environ["CALLSHEET_DATA_DIR"], ignore_errors=True)
if os.environ.get("TEST_DATABASE") == "postgresql":
    # The port is filled in once the throwaway server has started.
    os.environ["CALLSHEET_DATABASE_URL"] = "postgresql://postgres@127.0.0.1:1/postgres"

from tracing_ui.config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
