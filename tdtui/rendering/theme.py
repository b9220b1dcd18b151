"""Named colors, with a palette for each color depth: a rounded ramp would lose shades."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rich.style import Style

from tdtui.arrays import FloatArray
from tdtui.rendering.ascii import to_ascii

TRUE_COLOR, COLORS_256, COLORS_16, NO_COLOR = 1 << 24, 256, 16, 0

# name: dark 256, light 256, dark 16, light 16
_COLORS = {
    "background": (233, 231, 0, 15), "text": (253, 234, 15, 0), "muted": (245, 242, 7, 8),
    "border": (240, 248, 8, 8), "bar": (236, 254, 4, 7), "accent": (117, 25, 14, 4),
    "estimate": (213, 127, 13, 5), "bootstrap": (208, 166, 9, 9), "reward": (229, 94, 11, 3),
    "target": (87, 31, 14, 4), "error": (210, 160, 9, 1), "success": (120, 28, 10, 2),
    "negative": (208, 166, 11, 1), "positive": (75, 26, 14, 4),
    "wall": (241, 246, 8, 8), "floor": (235, 255, 0, 15), "windy": (17, 195, 4, 14),
    "danger": (88, 217, 1, 9), "goal": (28, 114, 2, 10), "agent": (231, 16, 15, 0),
    "highlight1": (53, 225, 5, 7), "highlight2": (90, 219, 5, 13), "highlight3": (127, 213, 13, 13),
    "black": (16, 16, 0, 0), "white": (231, 231, 15, 15), "on_danger": (210, 160, 15, 0),
}  # fmt: skip
_INDEXED_RAMPS = {  # by depth and is_dark, from the most negative to the most positive
    (COLORS_256, True): (223, 215, 208, 166, 130, 94, 236, 24, 25, 32, 39, 81, 159),
    (COLORS_256, False): (166, 208, 215, 216, 223, 230, 254, 195, 153, 117, 75, 33, 26),
    (COLORS_16, True): (11, 9, 1, 0, 4, 6, 14),
    (COLORS_16, False): (1, 9, 11, 15, 14, 12, 4),
}
_RGB_RAMPS = {
    True: ((255, 190, 100), (205, 105, 30), (44, 46, 52), (35, 125, 195), (150, 225, 255)),
    False: ((200, 85, 10), (250, 180, 100), (234, 234, 236), (130, 190, 240), (25, 100, 200)),
}
_SHADE_GLYPHS = "≡=-·+*#"

# The ordered scale follows viridis, whose lightness rises evenly. Outliers take its dark end.
_VIRIDIS = (
    (68, 1, 84), (71, 45, 123), (59, 82, 139), (44, 114, 142), (33, 145, 140),
    (40, 174, 128), (94, 201, 98), (173, 220, 48), (253, 231, 37),
)  # fmt: skip
_INDEXED_RANKS = {  # the outliers' colors, and the others
    COLORS_256: ((53, 55), (24, 30, 36, 71, 77, 149, 184, 226)),
    COLORS_16: ((5,), (4, 6, 2, 10, 11)),
    NO_COLOR: ((5,), (4, 6, 2, 10, 11)),
}
_RANK_GLYPHS = "!.:+*#"


def _interpolate_colors(stops: Sequence[Sequence[int]], fractions: FloatArray) -> list[str]:
    positions = np.linspace(0, 1, len(stops))
    channels = (np.interp(fractions, positions, each) for each in zip(*stops, strict=True))
    return ["rgb({:.0f},{:.0f},{:.0f})".format(*rgb) for rgb in zip(*channels, strict=True)]


def get_color_depth(color_system: str | None, no_color: bool) -> int:
    """Convert the name of Rich's color system."""
    depths = {"truecolor": TRUE_COLOR, "256": COLORS_256, None: NO_COLOR}
    return NO_COLOR if no_color else depths.get(color_system, COLORS_16)


@dataclass(frozen=True)
class Theme:
    depth: int = COLORS_256
    is_dark: bool = True
    is_ascii: bool = False
    fills_background: bool = True  # False keeps the terminal's own background and text color

    def convert_text(self, text: str) -> str:
        return to_ascii(text) if self.is_ascii and not text.isascii() else text

    @cached_property
    def shade_count(self) -> int:
        """On each side of zero."""
        return {TRUE_COLOR: 12, COLORS_256: 6}.get(self.depth, 3)

    @cached_property
    def outlier_count(self) -> int:
        """Of the ordered scale's colors, those for outliers."""
        return 4 if self.depth == TRUE_COLOR else len(_INDEXED_RANKS[self.depth][0])

    @cached_property
    def rank_count(self) -> int:
        """Of the ordered scale's colors, the others."""
        return 20 if self.depth == TRUE_COLOR else len(_INDEXED_RANKS[self.depth][1])

    def get_rank_glyph(self, rank: int) -> str:
        return " " if self.depth else _RANK_GLYPHS[rank]

    def get_shade_glyph(self, shade: int) -> str:
        """Return what fills a swatch: a space where color can show the shade."""
        return " " if self.depth else _SHADE_GLYPHS[shade + 3]

    @cached_property
    def _colors(self) -> dict[str, str]:
        column = (0 if self.depth > COLORS_16 else 2) + (not self.is_dark)
        colors = {name: f"color({numbers[column]})" for name, numbers in _COLORS.items()}
        for shade, color in enumerate(self._create_ramp(), -self.shade_count):
            colors[f"heat{shade}"] = color
            is_strong = abs(shade) > self.shade_count * (0.55 if self.is_dark else 0.85)
            colors[f"on{shade}"] = colors["white" if is_strong != self.is_dark else "black"]
        for rank, color in enumerate(self._create_rank_ramp()):
            is_bright = rank - self.outlier_count >= self.rank_count * (
                0.2 if self.depth < TRUE_COLOR else 0.35
            )
            colors[f"rank{rank}"] = color
            colors[f"on_rank{rank}"] = colors["black" if is_bright else "white"]
        colors |= {"on0": colors["muted"], "plain": colors["text"]}
        defaults = dict.fromkeys(("background", "text", "plain"), "default")
        return colors if self.fills_background else colors | defaults

    def _create_ramp(self) -> list[str]:
        if self.depth != TRUE_COLOR:
            return [f"color({n})" for n in _INDEXED_RAMPS[max(self.depth, COLORS_16), self.is_dark]]
        fractions = np.linspace(0, 1, 2 * self.shade_count + 1)
        return _interpolate_colors(_RGB_RAMPS[self.is_dark], fractions)

    def _create_rank_ramp(self) -> list[str]:
        if self.depth != TRUE_COLOR:
            return [f"color({n})" for part in _INDEXED_RANKS[self.depth] for n in part]
        outliers = np.linspace(0, 0.13, self.outlier_count)
        fractions = np.concatenate([outliers, np.linspace(0.26, 1, self.rank_count)])
        return _interpolate_colors(_VIRIDIS, fractions)

    @cached_property
    def _styles(self) -> dict[tuple[str, str, bool, bool], Style]:
        return {}

    def get_style(
        self,
        foreground: str,
        background: str = "background",
        bold: bool = False,
        underline: bool = False,
    ) -> Style:
        """Return the same object for the same arguments, so that styles compare by identity."""
        key = foreground, background, bold, underline
        if (style := self._styles.get(key)) is None:
            if self.depth:
                color, bgcolor = self._colors[foreground], self._colors[background]
                style = Style(color=color, bgcolor=bgcolor, bold=bold, underline=underline)
            else:  # the entry written is reversed, and the entries read are underlined
                is_read = background == "bootstrap" or background.startswith("highlight")
                is_marked = background in ("estimate", "agent", "accent")
                style = Style(bold=bold, reverse=is_marked, underline=is_read)
            self._styles[key] = style
        return style
