"""Parse the numbers, flags and labels in CSV cells, as Python, NumPy and PyTorch print them."""

import math
import re

from tdtui.errors import BadInput, quote_value
from tdtui.fields import BOOLEAN_LITERALS, normalize_name, parse_decimal, validate_number

MISSING_VALUES = ("", "nan", "na", "n/a", "none", "null", "-", "<na>")
EMPTY_CELL = "it is empty"
_FLAG_VALUES = BOOLEAN_LITERALS | {"t": True, "y": True, "f": False, "n": False}
_CONSTRUCTOR = re.compile(r"\b(?:(?:np|numpy|torch|jnp)\.\w+|tensor|[aA]rray)\(")
_KEYWORD_ARGUMENT = re.compile(
    r",\s*(?:dtype|device|grad_fn|requires_grad|shape|weak_type)=(?:\([^()]*\)|[^,()]*)"
)
_NUMPY_FLAG = re.compile(r"\b(?:np|numpy)\.(True|False)_")
_ENUM_MEMBER = re.compile(r"<(\w+\.\w+): [^<>]*>")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[][()]|[^][(),;\s]+""")
_RESET_RESULT = re.compile(r"\(.+,\s*\{(?:\s*|\s*['\"].*)\}\)", re.DOTALL)


def normalize_label(text: str) -> str:
    """Return one spelling for each value: `[3. 0.]` and `(np.int64(3), 0)` both give `(3,0)`."""
    if text.isdecimal() and (text[0] != "0" or len(text) == 1):
        return text
    text = normalize_name(text).replace("−", "-")
    text = _NUMPY_FLAG.sub(r"\1", _ENUM_MEMBER.sub(r"\1", text))
    if _CONSTRUCTOR.search(text):
        text = _CONSTRUCTOR.sub("(", _KEYWORD_ARGUMENT.sub("", text))
    if text.startswith(("(", "[")) and text.endswith((")", "]")):
        text = _normalize_sequence(text)
    elif re.fullmatch(r"\d+\s*,\s+\d+", text):  # f"{row}, {column}"
        text = _normalize_sequence(f"({text})")
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    # A spreadsheet marks text with a leading apostrophe, and may add a zero fraction.
    text = re.sub(r"^'(?!.*')|(?<=\d),0{2}$", "", text)
    return text if "," in text else _normalize_scalar(text)


def _normalize_scalar(text: str) -> str:
    if not _NUMBER.fullmatch(text) or text.isdecimal():  # "007" may be a string of digits
        return text
    value = parse_decimal(text)
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value)


def _normalize_sequence(text: str) -> str:
    """Return nested sequences as tuples, a sequence of one item as that item, and flags as 0/1."""
    stack: list[list[str]] = [[]]
    for token in _TOKEN.findall(text):
        if token in ("(", "["):
            stack.append([])
        elif token not in (")", "]"):
            stack[-1].append(_normalize_scalar(token))
        elif len(stack) == 1:
            return text
        elif len(items := stack.pop()) == 1:
            stack[-1].append(items[0])
        else:
            items = [{"False": "0", "True": "1"}.get(item, item) for item in items]
            stack[-1].append(f"({','.join(items)})")
    return stack[0][0] if len(stack) == len(stack[0]) == 1 else text


def reject_reset_result(text: str) -> None:
    if text.endswith("})") and _RESET_RESULT.fullmatch(text):
        raise BadInput(
            f"{quote_value(text)} is a pair (state, info): the result of env.reset() was not "
            "unpacked. Write state, info = env.reset()"
        )


def _unwrap_scalar(text: str) -> str:
    """Turn np.float32(0.5), tensor([0.5]) and [0.5] into 0.5, and np.False_ into False."""
    if text.startswith("("):  # a spreadsheet's (0.5) means -0.5
        return text
    unwrapped = normalize_label(text) if text.endswith((")", "]", "_")) else text
    return text if unwrapped.startswith("(") else unwrapped


def parse_unbounded_number(text: str) -> float:
    """Accept any magnitude and nan, which a wrong update can produce."""
    try:
        return parse_decimal(_unwrap_scalar(text))
    except ValueError:
        raise BadInput(f"{quote_value(text)} is not a number" if text else EMPTY_CELL) from None


def parse_number(text: str) -> float:
    return validate_number("the value", parse_unbounded_number(text))


def parse_optional_number(text: str) -> float:
    return math.nan if text.lower() in MISSING_VALUES else parse_number(text)


def parse_flag(text: str) -> bool:
    text = _unwrap_scalar(text)
    if (flag := _FLAG_VALUES.get(text.lower())) is not None:
        return flag
    if not re.fullmatch(r"[01]([.,]0*)?(e[-+]?0+)?", text):
        raise BadInput(f"{quote_value(text)} must be true, false, 1 or 0" if text else EMPTY_CELL)
    return text[0] == "1"


def parse_optional_flag(text: str) -> bool:
    return text.lower() not in MISSING_VALUES and parse_flag(text)


def normalize_mask(text: str) -> str:
    """Return an action mask as a string of 0 and 1, or "" for an empty cell."""
    if text.lower() in MISSING_VALUES:
        return ""
    if re.fullmatch(r"[01]+", text):
        return text
    items = normalize_label(f"({text.replace('|', ' ')})").strip("()").split(",")
    try:
        return "".join("01"[parse_flag(item)] for item in items)
    except BadInput:
        raise BadInput(
            f"{quote_value(text)} must have a 1 or 0 for each action, such as [1 0 1 1]"
        ) from None
