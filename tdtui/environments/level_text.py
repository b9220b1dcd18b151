"""Produce the TOML text of a level from a bare map, or with keys overridden."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

lazy import tomlkit

from tdtui.errors import BadInput, create_unknown_name_error, quote_value
from tdtui.fields import normalize_key


def is_bare_map(text: str) -> bool:
    """Return whether `text` is rows of tiles: it has no TOML key, table, string or JSON."""
    return bool(text.strip()) and not re.search(r"""[=\[{"':]""", text)


def wrap_bare_map(text: str, title: str) -> str:
    text = re.sub("[,;|]", "", text)  # a spreadsheet's separators; no default tile is one
    return tomlkit.dumps({"title": title, "map": tomlkit.string(text, multiline=True)})


def find_key(key: str, table: Iterable[str]) -> str:
    """Return `key` as it is spelled in `table`, or unchanged if it is absent."""
    return next((written for written in table if normalize_key(written) == key), key)


def override_keys(text: str, options: Mapping[str, Any], known_keys: Collection[str]) -> str:
    """Return the TOML `text` with the top-level keys in `options` replaced or added."""
    document, new_keys = tomlkit.parse(text), {}
    for name, value in options.items():
        if (key := normalize_key(name)) not in known_keys:
            raise create_unknown_name_error("--env-arg", name, known_keys)
        try:
            item = tomlkit.item(value)
        except TypeError, ValueError:
            raise BadInput(f"--env-arg {key} cannot be {quote_value(value)}") from None
        if isinstance(value, dict):
            raise BadInput(f"--env-arg {key} cannot be a table")
        if (written_key := find_key(key, document)) in document:
            document[written_key] = item
        else:
            new_keys[key] = item
    # New keys go first, because tomlkit may insert them under a [table].
    return tomlkit.dumps(new_keys) + tomlkit.dumps(document)
