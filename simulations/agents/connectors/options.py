"""Checks a connector's options against the struct that declares them."""

from collections.abc import Mapping
from typing import Any

import msgspec


def cleaned(raw: Any, shape: type[msgspec.Struct]) -> dict[str, Any]:
    """An option left blank takes its default."""
    if not isinstance(raw, Mapping):
        raise ValueError("Give the options as a JSON object.")
    options: dict[str, Any] = msgspec.structs.asdict(shape())
    types = {field.name: field.type for field in msgspec.structs.fields(shape)}
    for name, value in raw.items():
        if name not in types:
            raise ValueError(f"{name}: there is no such option. The options are {', '.join(types)}.")
        value = value.strip() if isinstance(value, str) else value
        try:
            if value not in (None, ""):
                options[name] = msgspec.convert(value, types[name])
        except msgspec.ValidationError as error:
            raise ValueError(f"{name}: {error}.") from None
    return options
