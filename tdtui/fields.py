"""Validated access to numbers and to the tables of a TOML file."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np

from tdtui.errors import BadInput, create_unknown_name_error, quote_value, sanitize_text

MAX_MAGNITUDE = 1e12
BOOLEAN_LITERALS = {
    "true": True,
    "on": True,
    "yes": True,
    "false": False,
    "off": False,
    "no": False,
}
_AMBIGUOUS_COMMA = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def normalize_name(name: str) -> str:
    """Return one spelling of names that look alike: composed accents and no control characters."""
    return unicodedata.normalize("NFC", sanitize_text(name))


def parse_decimal(text: str) -> float:
    """Return float(`text`), also with a decimal comma or a typographic minus sign."""
    return float(text.replace(",", ".").replace("−", "-"))


def reject_ambiguous_comma(cell: str, delimiter: str) -> None:
    """Reject a `cell` such as 1,234, unless semicolons show a locale with a decimal comma."""
    if "," in cell and delimiter != ";" and _AMBIGUOUS_COMMA.fullmatch(cell):
        raise BadInput(f"{cell} may be {cell.replace(',', '')} or {cell.replace(',', '.')}")


def normalize_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def validate_number(
    name: str, value: object, minimum: float = -MAX_MAGNITUDE, maximum: float = MAX_MAGNITUDE
) -> float:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadInput(f"{name} must be a number, not {quote_value(value)}")
    if not minimum <= value <= maximum:
        limits = f"from {minimum:,.13g} to {maximum:,.13g}"
        raise BadInput(f"{name} must be {limits}, not {quote_value(value)}")
    return float(value)


def validate_integer(name: str, value: Any, minimum: float, maximum: float) -> int:
    if not validate_number(name, value, minimum, maximum).is_integer():
        raise BadInput(f"{name} must be an integer, not {value}")
    return int(value)


class FieldReader:
    """A table whose keys are all known, in any letter case. A default of None means required."""

    def __init__(self, table: object, known_keys: Collection[str]) -> None:
        if not isinstance(table, dict):
            raise BadInput(f"expected a table of keys and values, not {quote_value(table)}")
        self.values: dict[str, Any] = {}
        for key, value in table.items():
            if (name := normalize_key(key)) not in known_keys:
                raise create_unknown_name_error("key", key, known_keys)
            if name in self.values:
                raise BadInput(f"{name} is given twice")
            self.values[name] = value

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def _get_value(self, key: str, default: Any, expected_type: type, description: str) -> Any:
        value = self.values.get(key, default)
        if value is None:
            raise BadInput(f"{key} is missing")
        if not isinstance(value, expected_type):
            raise BadInput(f"{key} must be {description}, not {quote_value(value)}")
        return value

    def get_raw_text(self, key: str, default: str | None = None) -> str:
        return str(self._get_value(key, default, str, "a string in quotes"))

    def get_text(self, key: str, default: str | None = None) -> str:
        return sanitize_text(self.get_raw_text(key, default))

    def get_flag(self, key: str, default: bool = False) -> bool:
        return bool(self._get_value(key, default, bool, "true or false"))

    def get_table(self, key: str) -> dict[str, Any]:
        return dict(self._get_value(key, {}, dict, "a table"))

    def get_list(self, key: str) -> list[Any]:
        return list(self._get_value(key, [], list, "a list in [ ]"))

    def get_number(
        self,
        key: str,
        default: float,
        minimum: float = -MAX_MAGNITUDE,
        maximum: float = MAX_MAGNITUDE,
    ) -> float:
        return validate_number(key, self.values.get(key, default), minimum, maximum)

    def get_integer(self, key: str, default: int, minimum: float, maximum: float) -> int:
        return validate_integer(key, self.values.get(key, default), minimum, maximum)

    def get_choice(self, key: str, choices: tuple[str, ...]) -> str:
        """Return one of `choices`; the first is the default."""
        word = self.get_text(key, choices[0]).lower()
        if word not in choices:
            raise create_unknown_name_error(key, word, choices)
        return word
