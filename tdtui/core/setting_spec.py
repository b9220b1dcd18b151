"""The declaration of one setting: its range, its labels, and parsing a value for it."""

from dataclasses import dataclass
from typing import Any

from tdtui.environments.policy_file import is_policy_text
from tdtui.errors import BadInput, create_unknown_name_error, quote_value
from tdtui.fields import BOOLEAN_LITERALS, validate_integer, validate_number
lazy from tdtui.environments.q_table import format_table

RANDOM = "random"


@dataclass(frozen=True)
class SettingSpec:
    default: Any
    label: str
    help: str
    choices: tuple[Any, ...] = ()  # what a control cycles through; for words, all valid values
    minimum: float = 0
    maximum: float = 1
    excludes_minimum: bool = False
    is_policy: bool = False  # also takes a policy's text, which is recognized by its line break
    is_table: bool = False  # also takes RANDOM, an array, or a table's text with its line breaks
    needs_restart: bool = False  # has an effect only at the start of a run
    resets_state: bool = False  # a change discards the algorithm's own state

    def parse_value(self, name: str, value: Any) -> Any:
        """Validate a TOML value or a typed word."""
        word = value.strip().lower() if isinstance(value, str) else None
        if isinstance(self.default, bool):
            if not isinstance(flag := BOOLEAN_LITERALS.get(word or "", value), bool):
                raise BadInput(f"{name} must be true or false, not {quote_value(value)}")
            return flag
        if isinstance(self.default, str):
            return self._parse_word(name, value)
        if self.is_table and (word == RANDOM or is_policy_text(value)):
            return RANDOM if word == RANDOM else value
        if self.is_table and (isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0))):
            return format_table(value)
        if word in self.choices:
            return word
        if word is not None:
            try:
                value = float(word)
            except ValueError:
                expected = "a number, random or a table" if self.is_table else "a number"
                raise BadInput(f"{name} must be {expected}, not {quote_value(value)}") from None
        if isinstance(self.default, int):
            return validate_integer(name, value, self.minimum, self.maximum)
        number = validate_number(name, value, self.minimum, self.maximum)
        if number == self.minimum and self.excludes_minimum:
            raise BadInput(f"{name} must be above {self.minimum:g}")
        return number

    def _parse_word(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise BadInput(f"{name} must be a string, not {quote_value(value)}")
        if self.is_policy and is_policy_text(value):
            return value
        word = value.strip().lower().replace("_", "-")
        if self.choices and word not in self.choices:
            raise create_unknown_name_error(name, value, self.choices)
        return word
