"""Substitutes for the characters that an ASCII terminal cannot show."""

import re
import unicodedata
from functools import cache, lru_cache

_SPELLINGS = {
    "α": "alpha", "γ": "gamma", "ε": "eps", "λ": "lambda", "θ": "theta", "τ": "tau", "π": "pi",
    "κ": "kappa", "Π": "prod ",
    "δ": "delta", "Σ": "sum ", "∇": "grad", "≥": ">=", "≤": "<=", "±": "+-", "√": "sqrt",
}  # fmt: skip
_GLYPHS_BY_SUBSTITUTE = {
    "^": "↑▀", ">": "→›►❯", "v": "↓", "<": "←‹", "4": "↗", "5": "↘", "6": "↙", "7": "↖",
    "-": "─━−┄", "|": "│┃▏▕▊▎▌▐", "+": "╭╮╰╯┤├┬┌┐└┘✓", ".": "·☆", "o": "•∘", "~": "…", "x": "×",
    "*": "★", "!": "▼", "%": "░≡", "#": "█▇▆", "_": "▁", "=": "▂▃▄▅", "'": "▔",
}  # fmt: skip
_SUBSTITUTES = {glyph: key for key, glyphs in _GLYPHS_BY_SUBSTITUTE.items() for glyph in glyphs}


@cache
def get_ascii_glyph(character: str) -> str:
    """Return a substitute of exactly one character."""
    base = unicodedata.normalize("NFKD", character)[0]
    return (
        _SUBSTITUTES.get(character) or _SPELLINGS.get(character, base if base.isascii() else "?")[0]
    )


@lru_cache(maxsize=4096)
def to_ascii(text: str) -> str:
    """Return `text` in ASCII, with Greek letters spelled out."""
    text = re.sub(r"(?<=\S) [←→] (?=\S)", lambda m: " <- " if "←" in m[0] else " -> ", text)
    text = re.sub(r"(?<=[\w)])·(?=[\w(])", "*", text)  # a product, not a separator
    text = re.sub("[⁰¹²³⁴-⁹ⁱⁿ]+", lambda m: "^" + unicodedata.normalize("NFKD", m[0]), text)
    return "".join(_SPELLINGS.get(character) or get_ascii_glyph(character) for character in text)
