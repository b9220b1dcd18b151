"""Options that several commands share, and the checks on their values."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import ast
lazy import json

import click

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.cli.completion import CompletableText
from tdtui.cli.terminal import is_utf8
from tdtui.core.settings import SPECS, Settings
from tdtui.engine.configuration import list_used_settings
from tdtui.environments.interface import Capability
from tdtui.environments.level import Level
from tdtui.environments.levels import load_level
from tdtui.errors import BadInput, quote_value, sanitize_text
from tdtui.fields import BOOLEAN_LITERALS
from tdtui.files import check_output_path, is_stream
from tdtui.rendering.ascii import to_ascii
lazy from tdtui.study.challenge import is_challenge, load_challenge_level

FILE = click.Path(path_type=Path, readable=False)
ALGORITHM = CompletableText(lambda: ALGORITHMS)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
trace_option = click.option("--trace", type=FILE, metavar="F.csv", help="Write every update here.")
save_q_option = click.option(
    "--save-q", "q_path", type=FILE, metavar="FILE", help="Write Q, or V, as .csv or .npy."
)
ascii_option = click.option("--ascii", "ascii_only", is_flag=True, help="Write nothing but ASCII.")


def env_option[F: Callable[..., Any]](command: F) -> F:
    """Add --env-arg and --bins. The command receives both as `env_args`."""

    def store_bins(context: click.Context, _: click.Parameter, bins: int | None) -> None:
        context.meta["tdtui.bins"] = () if bins is None else (f"bins={bins}",)

    bins_option = click.option(
        "--bins",
        type=int,
        metavar="N",
        is_eager=True,
        expose_value=False,
        callback=store_bins,
        help="Bins for each dimension of a Box observation.",
    )
    pairs_option = click.option(
        "--env-arg",
        "env_args",
        multiple=True,
        metavar="KEY=VALUE",
        callback=lambda context, _, pairs: (*pairs, *context.meta["tdtui.bins"]),
        help="An option of a Gymnasium id, or a level's key such as slip.",
    )
    return pairs_option(bins_option(command))


def format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_setting_options[F: Callable[..., Any]](
    excluded: Iterable[str] = (), algos: Iterable[str] = ALGORITHMS
) -> Callable[[F], F]:
    """Return a decorator that adds an option for each setting. `algos` are listed in the help."""

    def decorate(command: F) -> F:
        for name, spec in reversed(SPECS.items()):
            if name in excluded:
                continue
            flag, help_text = format_flag(name), _format_help(name, algos)
            if isinstance(spec.default, bool):
                flags = f"{flag}/{format_flag('no_' + name)}"
                option = click.option(flags, name, default=None, help=help_text)
            else:
                metavar = "NAME" if isinstance(spec.default, str) else "N"
                option = click.option(
                    flag, name, type=_create_type(name), metavar=metavar, help=help_text
                )
            command = option(command)
        return command

    return decorate


def add_algos_option[F: Callable[..., Any]](help_text: str) -> Callable[[F], F]:
    """Return a repeatable --algo, whose parameter is `algos`."""
    return click.option(
        "--algo", "algos", type=ALGORITHM, multiple=True, metavar="NAME", help=help_text
    )


def _create_type(name: str) -> CompletableText:
    if name in ("algo", "twin"):
        return ALGORITHM
    spec = SPECS[name]
    choices = [choice for choice in spec.choices if isinstance(choice, str)]
    return CompletableText(lambda: choices, takes_files=spec.is_policy or spec.is_table)


def _format_help(name: str, algos: Iterable[str]) -> str:
    spec = SPECS[name]
    text, choices = spec.help, list(algos if name == "algo" else spec.choices)
    if choices and isinstance(spec.default, str):
        if spec.is_policy:
            choices.append("or a file")
        text += f" One of {', '.join(choices)}."
    return text if is_utf8() else to_ascii(text)


def collect_overrides(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given on the command line."""
    return {name: value for name, value in flags.items() if value is not None}


def describe_unused_settings(
    names: Iterable[str], settings: Iterable[Settings], capabilities: Capability = Capability.ALL
) -> str:
    """Return a warning about the `names` that none of `settings` uses; empty if all are used."""
    settings = list(settings)
    used = {name for each in settings for name in list_used_settings(each, capabilities)}
    if unused := [format_flag(name) for name in names if name not in used]:
        algos = " or ".join(dict.fromkeys(each.algo for each in settings))
        return f"{', '.join(unused)}: no effect on {algos} with these settings"
    return ""


def print_warning(message: str) -> None:
    if message:
        click.echo(f"tdtui: {sanitize_text(message)}", err=True)


def reject_env_args(env_args: Iterable[str]) -> None:
    for pair in env_args:
        if pair.startswith("bins="):
            raise BadInput("--bins needs a Gymnasium id")
        raise BadInput("--env-arg needs a level or a Gymnasium id")


def open_optional_level(name: str | None, env_args: Iterable[str]) -> Level | None:
    if name:
        return open_level(name, env_args)
    reject_env_args(env_args)
    return None


def open_level(name: str, env_args: Iterable[str]) -> Level:
    if "." in name and is_challenge(Path(name)):  # a built-in level spares the import
        reject_env_args(env_args)
        return load_challenge_level(Path(name))
    options = {}
    for pair in env_args:
        key, separator, text = pair.partition("=")
        if not separator:
            raise BadInput(f"--env-arg {quote_value(pair)} must be KEY=VALUE")
        options[key] = parse_env_value(text)
    return load_level(name, **options)


def parse_env_value(text: str) -> Any:
    """Parse a flag word, a JSON value or a Python literal. Any other text is a string."""
    keywords = BOOLEAN_LITERALS | {"none": None, "null": None}
    if (word := text.strip().lower()) in keywords:
        return keywords[word]
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text.strip())
    return text


def require_writable(path: Path | None) -> None:
    """Fail before the work if `path` cannot be an output. Call it after reading the inputs."""
    if path is None:
        return
    if os.path.isdir(path):  # noqa: PTH112
        raise BadInput(f"{path} cannot be written: it is a directory")
    check_output_path(path)
    if is_stream(path):
        return
    target = path.resolve()
    if not os.access(target.parent, os.W_OK) or not target.parent.is_dir():
        raise BadInput(f"{path} cannot be written: its directory is missing or read-only")
    if target.exists() and not os.access(target, os.W_OK):
        raise BadInput(f"{path} cannot be written: it is read-only")
