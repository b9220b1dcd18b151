"""Read and write the user's files. Failures become BadInput."""

import io
import os
import re
import stat
import sys
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import IO, Any, TextIO
lazy import platform

lazy import charset_normalizer

from tdtui.errors import BadInput, quote_value

MEGABYTE = 1_000_000
MAX_HEADER_LINE = 30  # titles may stand above the header of any CSV file
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # of editors, PowerShell and Excel, by precedence
UTF8_SUFFIXES = (".toml", ".json")  # their specifications allow no other encoding
ENCODING_SAMPLE_SIZE = 4 * MEGABYTE
# Matched against content, because a level can have any suffix and may have a syntax error.
PROTECTED_FORMATS = {
    "a saved run": rb'"format"\s*:\s*"tdtui-run"',
    "a level or challenge": rb"""(?im)^(\xef\xbb\xbf)?[ \t]*"""
    rb"""(["']?(map|transitions|game|goal)["']?[ \t]*="""
    rb"""|\[+[ \t]*(transitions|goal|questions)[ \t]*\])""",
}

# Paths, not inode numbers: the file system reuses the inode of a file that was replaced.
_input_paths: set[Path] = set()


def clear_input_paths() -> None:
    _input_paths.clear()


def register_input(path: Path) -> None:
    """Record `path` as an input that no output may replace."""
    _input_paths.add(path.resolve())


@contextmanager
def open_input(path: Path) -> Iterator[TextIO]:
    """Open a text file, and record it as an input that no output may replace."""
    try:
        with io.BufferedReader(io.FileIO(path), ENCODING_SAMPLE_SIZE) as stream:
            register_input(path)
            encoding = "utf_8" if path.suffix.lower() in UTF8_SUFFIXES else _detect_encoding(stream)
            with io.TextIOWrapper(stream, encoding.replace("utf_8", "utf_8_sig")) as file:
                yield file
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise BadInput("is not UTF-8 text. Save it as plain text or CSV, in UTF-8.") from None


def _detect_encoding(stream: io.BufferedReader[io.FileIO]) -> str:
    """Return the first of ENCODINGS in which the start of `stream` is valid."""
    sample = stream.peek()
    if len(sample) != os.fstat(stream.fileno()).st_size:
        # Cut at a line end and an even length, so that no character is split.
        sample = sample[: (sample.rfind(b"\n") + 1) & ~1] or sample
    # Maps and tables are not prose, so the library's threshold and ranking do not apply.
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    return min((match.encoding for match in matches), key=ENCODINGS.index, default="utf_8")


def read_text(path: Path, megabytes: int = 1) -> str:
    with open_input(path) as file:
        size, max_size = os.fstat(file.fileno()).st_size, megabytes * MEGABYTE
        text = file.read(max_size + 1 if size <= max_size else 0)  # a pipe has no size
    if max(size, len(text)) > max_size:
        raise BadInput(f"is larger than the limit of {megabytes} MB")
    return text


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"is not valid TOML: {_describe_toml_error(str(error), text)}") from None


def _describe_toml_error(message: str, text: str) -> str:
    """Return the parser's `message`, with the line of `text` that it refers to."""
    location = hint = ""
    if re.search("value|newline", message):
        hint = ' Write values as 0.1, true or "text".'
    if match := re.search(r"at line (\d+), column (\d+)", message):
        line = text.split("\n")[int(match[1]) - 1]
        location = f" in {quote_value(line.strip())}"
        if not (character := line[int(match[2]) - 1 :][:1]).isascii() and not character.isalpha():
            hint = f" Retype the {unicodedata.name(character, 'character').lower()} in ASCII."
    return f"{message}{location}.{hint}"


def check_output_path(path: Path) -> None:
    """Raise BadInput if `path` is an input of this command, a level, a challenge or a saved run."""
    if not os.path.isfile(path):  # noqa: PTH113
        return
    # `module:Name-v0` reads the user's environment by importing it.
    modules = [each for each in tuple(sys.modules.values()) if type(each) is ModuleType]
    module_paths = filter(None, (vars(module).get("__file__") for module in modules))
    for input_path in (*_input_paths, *module_paths):
        with suppress(OSError):
            if path.samefile(input_path):
                raise BadInput(f"{path} is also an input, and would be overwritten")
    with suppress(OSError), path.open("rb") as file:
        content = file.read(MEGABYTE)
        for description, pattern in PROTECTED_FORMATS.items():
            if re.search(pattern, content):
                raise BadInput(f"{path} is {description}, and would be overwritten")


def _find_descriptor(path: Path) -> int | None:
    """Return the inherited file descriptor that a `path` such as /dev/stdout refers to."""
    if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    for descriptor in (1, 2, 0):
        with suppress(OSError):
            status = os.fstat(descriptor)
            # Standard input is often /dev/null, opened read-only.
            is_candidate = descriptor > 0 or stat.S_ISREG(status.st_mode)
            if is_candidate and os.path.samestat(path.stat(), status):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    return _find_descriptor(path) is not None or (path.exists() and not path.is_file())


@contextmanager
def open_output(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """Open an output. A file is replaced atomically, and a stream is written in place."""
    check_output_path(path)
    with _open_unchecked_output(path, binary) as file:
        yield file


def write_text(path: Path, text: str) -> None:
    """Save a document that may have been read from `path`: a level, the config or a run."""
    with _open_unchecked_output(path, binary=False) as file:
        file.write(text)


@contextmanager
def _open_unchecked_output(path: Path, binary: bool) -> Iterator[IO[Any]]:
    def open_file(target: Path | int) -> IO[Any]:
        options: dict[str, Any] = {} if binary else {"encoding": "utf-8", "newline": ""}
        return open(target, "wb" if binary else "w", **options)  # noqa: PTH123

    try:
        if is_stream(path):
            # A duplicate shares the offset and O_APPEND. Reopening would truncate the file.
            descriptor = _find_descriptor(path)
            with open_file(path if descriptor is None else os.dup(descriptor)) as file:
                yield file
        else:
            with _replace_atomically(path.resolve()) as new, open_file(os.dup(new)) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}") from None


def _get_temporary_prefix() -> str:
    return f".tdtui-{platform.node()}."


@contextmanager
def _replace_atomically(target: Path) -> Iterator[int]:
    """Yield the descriptor of a new file, which replaces `target` if the block completes."""
    remove_stale_temporary_files(target.parent)
    name = f"{_get_temporary_prefix()}{os.getpid()}.{os.urandom(4).hex()}.tmp"
    temporary_path, is_anonymous = target.with_name(name), True
    try:  # an anonymous file disappears with the process, even after SIGKILL
        descriptor = os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except AttributeError, OSError:  # macOS and NFS have no O_TMPFILE
        descriptor = os.open(temporary_path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666)
        is_anonymous = False
    try:
        if target.exists():
            os.fchmod(descriptor, target.stat().st_mode)
        yield descriptor
        os.fsync(descriptor)
        if is_anonymous:
            os.link(f"/proc/self/fd/{descriptor}", temporary_path, follow_symlinks=True)
        temporary_path.replace(target)
    finally:
        os.close(descriptor)
        temporary_path.unlink(missing_ok=True)


def remove_stale_temporary_files(directory: Path) -> None:
    """Remove the temporary files of this host's tdtui processes that no longer exist."""
    for path in directory.glob(".tdtui-*.tmp"):
        pattern = re.escape(_get_temporary_prefix()) + r"(\d{1,9})\.\w+\.tmp"
        if match := re.fullmatch(pattern, path.name):
            with suppress(OSError):
                try:
                    os.kill(int(match[1]), 0)  # signal 0 only tests for existence
                except ProcessLookupError:
                    path.unlink()


def create_directory(path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{path} cannot be created: {error.strerror}") from None
