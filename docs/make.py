"""python -m docs.make: writes reference.md and the screenshots from the program itself."""

import tempfile
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.core.settings import SPECS
from tdtui.ui.keymap import COMMANDS
from tests.terminal import TDTUI, Terminal

DOCS = Path(__file__).parent
# The command, the terminal's size, and keys, each followed by the text to wait for.
SCREENSHOTS = {
    "cliff": ("cliff --seed 2", (80, 24), {"ff": "episode 201", " " * 6: "return -6"}),
    "maze": ("maze --algo dyna-q", (140, 40), {"e" * 5: "episode 6", " " * 31: "real"}),
    "compare": ("cliff", (100, 30), {"c": "100 of 100 seeds"}),
}
CELL_SIZE = 12, 24


def build_reference():
    lines = ["# Reference", "", "Written by `python -m docs.make`.", "", "## Keys", ""]
    lines += ["A digit takes the action with that number. Names are for the config file.", ""]
    lines += ["| Key | Does | Name |", "|---|---|---|"]
    for name, command in COMMANDS.items():
        lines.append(f"| `{command.key.replace(',', '` `')}` | {command.title} | `{name}` |")
    lines += ["", "## Settings", ""]
    lines += [
        "As a flag, `initial_q` is `--initial-q`, and a switch is `--replay` or `--no-replay`.",
        "A flag beats the level's `[settings]`, which beat the algorithm's own default and then",
        "the one here. The step limit comes from the level. As flags and on screen, `behavior` and",
        "`target` also take a [policy file](levels.md#policy-files).",
        "",
        "| Setting | Default | Range | Means | Used by |",
        "|---|---|---|---|---|",
    ]
    for name, spec in SPECS.items():
        overrides = [
            f"{algo}: {algorithm.rule.defaults[name]}"
            for algo, algorithm in ALGORITHMS.items()
            if name in algorithm.rule.defaults
        ]
        default = "; ".join([str(spec.default).lower(), *overrides])
        cells = f"`{name}`", default, _describe_range(spec), spec.help, _describe_algorithms(name)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _describe_range(spec):
    if isinstance(spec.default, bool):
        return "true, false"
    if isinstance(spec.default, str):
        return ", ".join(spec.choices) or "an [algorithm](methods.md)"
    prefix = "above " if spec.excludes_minimum else ""
    return f"{prefix}{spec.minimum:g} to {spec.maximum:.7g}"


def _describe_algorithms(name):
    algos = [algo for algo, algorithm in ALGORITHMS.items() if name in algorithm.rule.settings]
    return "most" if len(algos) > 5 else ", ".join(algos) or "any"


def render_screen(screen):
    fonts = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    faces = [ImageFont.truetype(fonts / f"DejaVuSansMono{s}.ttf", 20) for s in ("", "-Bold")]
    image = Image.new("RGB", (screen.columns * CELL_SIZE[0], screen.lines * CELL_SIZE[1]))
    for y in range(screen.lines):
        for x in range(screen.columns):
            char = screen.buffer[y][x]
            cell = Image.new("RGB", CELL_SIZE, f"#{char.bg.replace('default', '121212')}")
            color = f"#{char.fg.replace('default', 'dadada')}"
            ImageDraw.Draw(cell).text((0, 0), char.data, color, faces[char.bold])
            image.paste(cell, (x * CELL_SIZE[0], y * CELL_SIZE[1]))
    return image


def take_screenshot(line, size, keys):
    with (
        tempfile.TemporaryDirectory() as home,
        Terminal(
            *TDTUI,
            *line.split(),
            size=size,
            COLORTERM="truecolor",
            HOME=home,
            XDG_DATA_HOME=home,
            XDG_CONFIG_HOME=home,
        ) as terminal,
    ):
        terminal.expect("off by up to")
        for pressed_keys, expected_text in keys.items():
            terminal.send(pressed_keys)
            terminal.expect(expected_text)
            while terminal.read(1):
                pass
        terminal.get_text()
        return render_screen(terminal.screen)


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(build_reference(), encoding="utf-8")
    for name, arguments in SCREENSHOTS.items():
        take_screenshot(*arguments).quantize().save(DOCS / "images" / f"{name}.png", optimize=True)
