"""A run as a JSON document, and back. docs/formats.md describes the format."""

from dataclasses import dataclass, field, replace
from pathlib import Path
lazy import json
lazy import zlib

from tdtui.engine.checkpoints import prune_checkpoints
from tdtui.engine.run import Run
from tdtui.engine.timeline import History
from tdtui.errors import BadInput, add_error_context, sanitize_text
from tdtui.fields import validate_integer
from tdtui.files import read_text
lazy from tdtui.storage.deserialization import deserialize_history
lazy from tdtui.storage.encoding import JsonObject, compute_checksum
lazy from tdtui.storage.migration_v1 import migrate_version_1
lazy from tdtui.storage.serialization import serialize_history

FORMAT, VERSION = "tdtui-run", 2
# Increases whenever the same events would give other numbers. An older run then opens at its
# stored state, and is not replayed.
ARITHMETIC = 1
MAX_SAVED_CHECKPOINTS = 40
# A jump replays from a checkpoint, so a long run of a large table gets room for more of them.
MIN_CHECKPOINT_BYTES, MAX_CHECKPOINT_BYTES, CHECKPOINT_BYTES_PER_STEP = 8_000_000, 48_000_000, 0.5
MAX_FILE_MEGABYTES = 250
SCRATCHPAD_KEYS = ("scratchpad", "scratchpad_draft")  # optional

_DECODING_ERRORS = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, zlib.error


@dataclass
class RunMetadata:
    """What is saved with a run and changes none of its numbers."""

    name: str = ""
    challenge: dict[str, str] = field(default_factory=dict)  # its name and its file's text
    draft: str = ""  # the level in the editor, while that is open
    scratchpad: str = ""  # the text that this run was typed as
    scratchpad_draft: str = ""  # edited text that has not been run


@dataclass(frozen=True)
class RunSnapshot:
    """A run at one moment. It is immutable, so another thread can serialize it."""

    metadata: RunMetadata
    title: str
    algo: str
    episodes: int
    history: History

    @property
    def steps(self) -> int:
        return self.history.step

    def to_json(self) -> str:
        content = {"arithmetic": ARITHMETIC, **serialize_history(self.history)}
        document = {
            "format": FORMAT,
            "version": VERSION,
            "name": self.metadata.name,
            "challenge": self.metadata.challenge,
            "draft": self.metadata.draft,
            **{key: text for key in SCRATCHPAD_KEYS if (text := getattr(self.metadata, key))},
            "title": self.title,
            "algo": self.algo,
            "steps": self.steps,
            "episodes": self.episodes,
            "furthest": self.history.furthest_step,
            "sha256": compute_checksum(content),
            "run": content,
        }
        return json.dumps(document) + "\n"


def capture_run(run: Run, metadata: RunMetadata) -> RunSnapshot:
    history = run.timeline.get_history()
    byte_count = int(CHECKPOINT_BYTES_PER_STEP * history.furthest_step)
    max_bytes = min(max(byte_count, MIN_CHECKPOINT_BYTES), MAX_CHECKPOINT_BYTES)
    kept = prune_checkpoints(history.checkpoints, history.step, MAX_SAVED_CHECKPOINTS, max_bytes)
    checkpoints = [each for each in history.checkpoints if each in kept or each.step == run.steps]
    history = replace(history, checkpoints=checkpoints)
    return RunSnapshot(replace(metadata), run.level.title, run.settings.algo, run.episodes, history)


def read_document(path: Path) -> JsonObject:
    """Read a saved run of any supported version. Only its format and version are validated."""
    try:
        document = json.loads(read_text(path, MAX_FILE_MEGABYTES))
    except BadInput:
        raise
    except (ValueError, RecursionError) as error:
        raise BadInput(f"is damaged, or is not a saved run ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise BadInput("is not a saved run of tdtui")
    if validate_integer("version", document.get("version"), 1, 1e9) > VERSION:
        raise BadInput("was saved by a newer tdtui. Upgrade to open it.")
    return document


def load_run(path: Path) -> tuple[Run, RunMetadata]:
    with add_error_context(path):
        document = read_document(path)
        try:
            if compute_checksum(document["run"]) != document["sha256"]:
                raise BadInput("is damaged: its content does not match its checksum")
            if document["version"] == 1:
                document = migrate_version_1(document)
            return _restore_run(document), _restore_metadata(document)
        except BadInput:
            raise
        except _DECODING_ERRORS as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise BadInput(f"is damaged: {sanitize_text(reason)}") from None


def _restore_metadata(document: JsonObject) -> RunMetadata:
    challenge = {key: str(value) for key, value in document["challenge"].items()}
    texts = {key: _sanitize_lines(str(document.get(key, ""))) for key in SCRATCHPAD_KEYS}
    return RunMetadata(sanitize_text(document["name"]), challenge, str(document["draft"]), **texts)


def _sanitize_lines(text: str) -> str:
    """Remove control characters, but keep the line breaks and the alignment."""
    return "".join(c for c in text if c in "\n\t" or c.isprintable())


def _restore_run(document: JsonObject) -> Run:
    step = validate_integer("steps", document["steps"], 0, 1e18)
    furthest_step = validate_integer("furthest", document["furthest"], step, 1e18)
    history = deserialize_history(document["run"], step, furthest_step)
    if document["run"]["arithmetic"] == ARITHMETIC:
        return Run.from_history(history)
    current = [checkpoint for checkpoint in history.checkpoints if checkpoint.step == step]
    run = Run.from_history(replace(history, checkpoints=current))
    run.timeline.truncate_history()
    return run
