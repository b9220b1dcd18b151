"""Parse a scratchpad's text into settings, table entries and transitions, all still by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from tdtui.algorithms.registry import ALGORITHMS, get_algorithm
from tdtui.core.settings import SAMPLE_AVERAGE, Settings, parse_settings
from tdtui.engine.configuration import validate_pairing
from tdtui.environments.interface import Capability
from tdtui.errors import BadInput, quote_value
from tdtui.study.scratchpad.tokens import (
    convert_decimal_commas,
    is_number,
    normalize_line,
    parse_number,
    split_tokens,
)

MAX_CHARACTERS = 20_000
TERMINAL_KEYWORDS = ("end", "terminal", "terminated", "done")
SETTING_NAMES = {
    "α": "alpha", "alpha": "alpha", "lr": "alpha", "γ": "gamma", "gamma": "gamma",
    "discount": "gamma", "ε": "epsilon", "epsilon": "epsilon", "eps": "epsilon", "λ": "lambda",
    "lambda": "lambda", "n": "n_steps", "passes": "passes", "target": "target",
}  # fmt: skip
TRANSITION_FORMAT = "a transition is: state action reward next-state [next-action]"

_SETTING = re.compile(
    rf"(?<![^\s,;])({'|'.join(SETTING_NAMES)})(?:\s*[=:]\s*|\s+|(?=[\d.]))([^\s,;]+)", re.I
)
_ALGORITHM_LABEL = re.compile(r"\b(algo|algorithm|with|and)\b", re.I)
_ENTRY = re.compile(r"\b([QV]) ?[(\[]((?:\(\d+,\d+\)|[^()\[\]])+)[)\]] ?[=:]?", re.I)
_FIELD_LABEL = re.compile(r"(?<![^\s,;(])[sar]'? ?= ?", re.I)
_HEADING = re.compile(r"([qv][- ]?)?(table|values|transitions|settings|episode ?\d*) ?(:|$)", re.I)


class LineError(BadInput):
    def __init__(self, line_number: int, message: object) -> None:
        super().__init__(f"Line {line_number}: {message}")
        self.line_number = line_number


@contextmanager
def add_line_number(line_number: int) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise LineError(line_number, error) from None


@dataclass(frozen=True)
class Entry:
    line_number: int
    state: str
    action: str | None  # None for V(s), which stands for all of the state's actions
    value: float


@dataclass(frozen=True)
class Row:
    line_number: int
    state: str
    action: str | None  # None in a Markov reward process
    reward: float
    next_state: str
    next_action: str | None  # a terminal word here means that `next_state` is terminal


@dataclass
class Scratchpad:
    settings: dict[str, Any] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    terminal_states: list[str] = field(default_factory=list)


def is_terminal_word(token: str | None) -> bool:
    return token is not None and token.lower() in TERMINAL_KEYWORDS


def parse_scratchpad(text: str) -> Scratchpad:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"The text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    parser = _Parser()
    for line_number, line in enumerate(text.splitlines(), 1):
        with add_line_number(line_number):
            parser.parse_line(line_number, normalize_line(line))
    parser.close_header()
    return parser.result


def _normalize_algorithm_name(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower().replace("λ", "lambda"))


def _find_algorithm(text: str) -> str | None:
    """Return the algorithm whose name or title is `text`, in any case and punctuation."""
    key = _normalize_algorithm_name(text)
    for name, algorithm in ALGORITHMS.items():
        if key in map(_normalize_algorithm_name, (name, algorithm.title)):
            return name
    return {"td": "td0", "q": "q-learning", "mc": "monte-carlo"}.get(key)


class _Parser:
    def __init__(self) -> None:
        self.result = Scratchpad()
        self._line_number = 0
        self._header: list[str] = []  # the actions of the table's columns
        self._unused_header: int | None = None  # its line number, until a row follows it

    def parse_line(self, line_number: int, line: str) -> None:
        self._line_number = line_number
        if heading := _HEADING.match(line):
            line = line[heading.end() :].strip()
        if not re.search(r"[^-=+|:_ ]", line) or self._parse_settings(line):
            return
        tokens = split_tokens(convert_decimal_commas(line))
        if _ENTRY.match(line):
            self._parse_entries(line)
        elif self._is_matrix_row(tokens):
            self._add_values(tokens[0], tokens[1:])
        elif match := re.fullmatch(r"([^:=]+):(.*)", line):
            self._parse_table_row(match[1].strip(' "'), match[2])
        elif len(tokens) > 1 and not any(map(is_number, tokens)) and not self._unused_header:
            has_corner = tokens[0].lower() in ("q", "state", "s")
            self._header, self._unused_header = tokens[has_corner:], line_number
        else:
            self._parse_transitions(line)

    def close_header(self) -> None:
        """Raise if a line without numbers turned out to head no table."""
        if self._unused_header:
            message = f"expected an algorithm, a table's header or a reward; {TRANSITION_FORMAT}"
            raise LineError(self._unused_header, message)

    def _parse_settings(self, line: str) -> bool:
        """Return whether `line` holds settings. `n` and `target` can also be users' names."""
        line = convert_decimal_commas(line)
        pairs = _SETTING.findall(line)
        remainder = " ".join(split_tokens(_ALGORITHM_LABEL.sub(" ", _SETTING.sub(" ", line))))
        algo = _find_algorithm(remainder) if remainder else None
        is_named = any(name.lower() not in ("n", "target") for name, _ in pairs)
        if not (algo or is_named or (pairs and not remainder and "=" in line)):
            return False
        values: dict[str, Any] = {}
        if remainder:
            values["algo"] = algo or get_algorithm(remainder.lower().replace(" ", "-")).name
            validate_pairing(Settings(algo=values["algo"]), Capability.TRANSITIONS)
        for label, token in pairs:
            name = SETTING_NAMES[label.lower()]
            is_word = name == "target" or token == SAMPLE_AVERAGE
            values[name] = token.lower() if is_word else parse_number(name, token)
        for name, value in parse_settings(values).items():
            if self.result.settings.setdefault(name, value) != value:
                raise BadInput(f"{name} is given twice")
        return True

    def _add_entry(self, state: str, action: str | None, token: str) -> None:
        value = parse_number(f"the value of {state} {action or ''}".strip(), token)
        self.result.entries.append(Entry(self._line_number, state, action, value))

    def _parse_entries(self, line: str) -> None:
        """Parse `Q(A, left) = 2, V(B) = 1`, or `Q(B, ·) = [4, 1]`."""
        for symbol, arguments, text in batched(_ENTRY.split(line)[1:], 3, strict=True):
            names = [name for name in split_tokens(arguments) if name not in ("·", ".", "*")]
            values = split_tokens(convert_decimal_commas(text))
            if symbol in "Qq" and len(names) == 1:
                self._parse_table_row(names[0], text)
            elif len(values) == 1 and len(names) == 1 + (symbol in "Qq"):
                self._add_entry(names[0], names[1] if names[1:] else None, values[0])
            else:
                raise BadInput("expected Q(state, action) = number, or V(state) = number")

    def _is_matrix_row(self, tokens: list[str]) -> bool:
        return (
            len(tokens) == len(self._header) + 1 > 1
            and all(map(is_number, tokens[1:]))
            and all(entry.state != tokens[0] for entry in self.result.entries)
        )

    def _add_values(self, state: str, tokens: list[str]) -> None:
        """Add values without action names: those of the header, or else 0, 1, 2 and so on."""
        if self._header and len(tokens) != len(self._header):
            raise BadInput(f"expected {len(self._header)} values, got {len(tokens)}")
        self._unused_header = None
        for index, token in enumerate(tokens):
            self._add_entry(state, self._header[index] if self._header else str(index), token)

    def _parse_table_row(self, state: str, text: str) -> None:
        tokens, converted = split_tokens(text), split_tokens(convert_decimal_commas(text))
        if len(tokens) == 1 and is_terminal_word(tokens[0]):
            self.result.terminal_states.append(state)
        elif len(tokens) == 1:
            self._add_entry(state, None, tokens[0])
        elif len(converted) == 1:
            raise BadInput(f"{text.strip()} is ambiguous: write {converted[0]}, or add a space")
        elif tokens and all(map(is_number, tokens)) and not re.search("[=:]", text):
            self._add_values(state, converted)
        elif converted and len(converted) % 2 == 0:
            for action, token in batched(converted, 2, strict=True):
                self._add_entry(state, action, token)
        else:
            raise BadInput(f"each action needs one value, as in {state}: left 2, right 0")

    def _parse_transitions(self, line: str) -> None:
        """Parse one transition, or a trajectory in which each s' is the next s."""
        line = _FIELD_LABEL.sub(" ", line)
        tokens = split_tokens(line if re.search(r",\S*,\S", line) else convert_decimal_commas(line))
        if not any(entry.action == "→" for entry in self.result.entries):
            tokens = [token for token in tokens if token != "→"]
        if len(tokens) < 3:
            raise BadInput(f"cannot read {quote_value(line)}; {TRANSITION_FORMAT}")
        has_action = not is_number(tokens[1]) or (len(tokens) > 3 and is_number(tokens[2]))
        stride = 2 + has_action
        while True:
            if len(tokens) <= stride:
                raise BadInput(f"the reward or the next state is missing; {TRANSITION_FORMAT}")
            reward, rest = parse_number("the reward", tokens[stride - 1]), tokens[stride:]
            has_next_action = rest[1:] and (has_action or is_terminal_word(rest[1]))
            action = tokens[1] if has_action else None
            next_action = rest[1] if has_next_action else None
            row = Row(self._line_number, tokens[0], action, reward, rest[0], next_action)
            self.result.rows.append(row)
            if len(rest) == 1 + bool(has_next_action):
                return
            tokens = rest
