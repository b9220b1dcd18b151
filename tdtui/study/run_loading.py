"""Open a file that brings a whole run: a saved run or a challenge."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tdtui.engine.run import Run
from tdtui.storage.run_format import RunMetadata, load_run
lazy from tdtui.study.challenge import is_challenge, start_challenge


def load_run_or_challenge(
    path: Path, overrides: Mapping[str, Any]
) -> tuple[Run, RunMetadata] | None:
    """Return None if `path` is neither. `overrides` apply only to a challenge's settings."""
    if path.suffix.lower() == ".json":
        return load_run(path)
    return start_challenge(path, overrides) if path.suffix and is_challenge(path) else None
