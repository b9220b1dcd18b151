"""`tdtui`: finds the command, and turns bad input into one message."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click
lazy from click.shell_completion import CompletionItem

from tdtui.cli.terminal import is_utf8, normalize_environment
from tdtui.errors import BadInput, sanitize_text
from tdtui.files import clear_input_paths, remove_stale_temporary_files
lazy from tdtui.cli.completion import list_level_names
lazy from tdtui.rendering.ascii import to_ascii

# Each is the `command` of the module of its name, loaded only when it is asked for.
COMMANDS = (
    "play", "levels", "runs", "open", "solve", "train", "compare", "fit", "check", "debug",
    "practice", "precompile",
)  # fmt: skip

BROKEN_PIPE_STATUS = 141  # 128 + SIGPIPE, as a shell reports it


def _discard_output(stream: TextIO) -> None:
    """Redirect `stream` to the null device, so that the flush at exit cannot fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _handle_output_errors() -> Iterator[None]:
    """Pre-empt Click, which exits with 1 on EPIPE: the status of `check` for a wrong update."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output(sys.stdout)
        _discard_output(sys.stderr)
        sys.exit(BROKEN_PIPE_STATUS)
    except OSError as error:
        if error.filename:
            raise BadInput(f"{error.filename}: {error.strerror}") from None
        _discard_output(sys.stdout)
        raise BadInput(f"the output cannot be written: {error.strerror or error}") from None


def _exit_with_error(message: str, status: int) -> NoReturn:
    try:
        click.echo(f"tdtui: {message}", err=True)
    except OSError:
        _discard_output(sys.stderr)
    sys.exit(status)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command = import_module(f"tdtui.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_command = args and args[0] in (*COMMANDS, "--help", "-h", "--version")
        is_completing = ctx.resilient_parsing and not args
        with _handle_output_errors():
            return super().parse_args(
                ctx, args if has_command or is_completing else ["play", *args]
            )

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        candidates = (*COMMANDS, *list_level_names())
        return [CompletionItem(each) for each in candidates if each.startswith(incomplete)]

    def invoke(self, ctx: click.Context) -> Any:
        with _handle_output_errors():
            return super().invoke(ctx)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tdtui-rl", prog_name="tdtui")
def tdtui() -> None:
    """A terminal game for learning temporal-difference methods.

    \b
    tdtui               go on with your latest run
    tdtui cliff         start a level; `tdtui play --help` lists the settings
    tdtui RUN.json      open a saved run
    """


def main() -> None:
    # Before NumPy loads: its BLAS would start a thread for each core of a shared server.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    normalize_environment()
    gc.set_threshold(100_000)  # loading makes many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    if sys.stdout is None:
        _exit_with_error("the output cannot be written: standard output is closed", 2)
    clear_input_paths()
    remove_stale_temporary_files(Path())
    try:
        sys.exit(tdtui.main(prog_name="tdtui", standalone_mode=False))
    except (BadInput, click.ClickException) as error:
        message = sanitize_text(
            error.format_message() if isinstance(error, click.ClickException) else str(error)
        )
        if not is_utf8() or "--ascii" in sys.argv:
            message = to_ascii(message)
        _exit_with_error(message, 2)
    except MemoryError:
        _exit_with_error("there is not enough memory for a job of this size", 2)
    except click.Abort:
        _exit_with_error("stopped", 130)
