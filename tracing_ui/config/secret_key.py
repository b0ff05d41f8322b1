"""The installation's secret, made on first start. It signs sign-ins and encrypts stored credentials."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile


def stored_secret_key(data_dir: Path) -> str:
    path = data_dir / "secret_key"
    if not path.exists():
        # Linking a finished file lets two processes that start together agree on one key.
        with NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def replace_secret_key(data_dir: Path, key: str) -> Path:
    """The old key is set aside, since some other database may need it."""
    path = data_dir / "secret_key"
    with NamedTemporaryFile("w", dir=data_dir, delete=False) as draft:
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
    os.link(path, data_dir / f"secret_key.{secrets.token_hex(4)}.old")
    return Path(draft.name).replace(path)
