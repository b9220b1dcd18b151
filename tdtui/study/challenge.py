"""Challenges: a level, a few sentences, and a goal that the engine checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
lazy import hashlib

lazy import tomlkit

from tdtui.algorithms.registry import get_algorithm
from tdtui.core.settings import SPECS, format_setting, parse_settings
from tdtui.engine.configuration import read_setting_files
from tdtui.engine.loop import StopCondition
from tdtui.engine.run import Run
from tdtui.environments.level import Level
from tdtui.environments.levels import LEVEL_DIRECTORY, load_level, parse_level
from tdtui.errors import BadInput, add_error_context, create_unknown_name_error
from tdtui.fields import FieldReader, normalize_key
from tdtui.files import parse_toml, read_text
from tdtui.formatting import format_number
from tdtui.storage.run_format import RunMetadata
from tdtui.study.questions.specs import QuestionSpec, parse_questions
from tdtui.study.scoring import (
    BUDGET_NAMES,
    Counts,
    format_count,
    get_star_limits,
    list_exceeded,
    parse_budget,
    parse_par,
)
lazy from tdtui.storage.transition_file import read_transitions
lazy from tdtui.study.measures import (
    MEASURE_NAMES,
    compute_measure,
    get_measure_label,
    needs_solver,
)
lazy from tdtui.study.questions.factory import validate_questions

CAMPAIGN_DIRECTORY = LEVEL_DIRECTORY / "campaign"
MAX_CHECKS_PER_LIMIT = 500  # a test of the goal can cost as much as many episodes
KEYS = (
    "title", "story", "task", "hint", "closing", "level", "transitions", "settings", "goal",
    "questions", "chapter", "par", "budget",
)  # fmt: skip


@dataclass(frozen=True)
class Condition:
    name: str  # a measure, or with `is_setting` a setting
    is_setting: bool = False
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[Any, ...] = ()  # if given, these replace the bounds

    def get_value(self, run: Run, streak: int) -> Any:
        if self.is_setting:
            return run.settings[self.name]
        return compute_measure(self.name, run, streak)

    def accepts_value(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return not isinstance(value, str) and self.minimum <= value <= self.maximum

    @property
    def label(self) -> str:
        return SPECS[self.name].label if self.is_setting else get_measure_label(self.name)

    @property
    def is_count_limit(self) -> bool:
        return self.name in BUDGET_NAMES and self.minimum == -math.inf

    def describe_failure(self, value: Any) -> str:
        if self.choices or isinstance(value, str):
            return f"{self.label} is {format_setting(value)}"
        if math.isnan(value):
            return f"too early to tell the {self.label}"
        return self.describe_progress(value)

    def describe_progress(self, value: float | None) -> str:
        """Describe a number and its bounds. `value` is None while it is being computed."""
        if self.name.endswith("converged"):
            return "it has converged" if value == 1 else "values still move"
        if value is None or math.isnan(value):
            text = "…" if value is None else "unknown"
        elif self.is_count_limit:
            return f"{value:,.0f} of {format_count(self.name, math.floor(self.maximum))}"
        else:  # rounding must not carry the value across a bound
            texts = (format_number(value, digits) for digits in range(3, 18))
            is_accepted = self.accepts_value(value)
            text = next(each for each in texts if self.accepts_value(float(each)) == is_accepted)
        bounds = {"≥": self.minimum, "≤": self.maximum}
        parts = (f"{sign} {bound:.12g}" for sign, bound in bounds.items() if math.isfinite(bound))
        return f"{self.label} {text}, needs {' and '.join(parts)}"


@dataclass(frozen=True)
class Challenge:
    name: str
    text: str  # of its file
    title: str
    story: str
    task: str
    hint: str
    closing: str
    conditions: tuple[Condition, ...]
    questions: tuple[QuestionSpec, ...]
    chapter: str
    par: Counts
    budget: Counts

    @property
    def key(self) -> str:
        """An id that stays the same when a teacher edits the story or renames the file."""
        return hashlib.sha256(self.title.encode()).hexdigest()[:16]

    def compute_counts(self, run: Run, mistake_count: int = 0) -> Counts:
        """Return the counts that `par` and `budget` limit."""
        names = (name for name in BUDGET_NAMES if name in self.par or name in self.budget)
        return {"mistakes": mistake_count} | {
            name: int(compute_measure(name, run)) for name in names
        }

    def describe_overrun(self, run: Run) -> str:
        """Describe the first count that exceeds `budget`; empty if none does."""
        counts = self.compute_counts(run)
        for name in list_exceeded(self.budget, counts):
            return f"over budget: {counts[name]:,} of {format_count(name, self.budget[name])}"
        return ""

    def describe_shortfall(self, run: Run, streak: int = 0) -> str:
        """Describe the first measure and the first setting that fail; empty if the goal is met."""
        if overrun := self.describe_overrun(run):
            return overrun
        failures: dict[bool, str] = {}
        for condition in self.conditions:
            if condition.is_setting not in failures:
                value = condition.get_value(run, streak)
                if not condition.accepts_value(value):
                    failures[condition.is_setting] = condition.describe_failure(value)
        return "; ".join(failures.values())

    def find_next_check(self, run: Run) -> StopCondition | None:
        """Return where playback must next test the goal; None once no star can be lost.

        These points do not depend on the frame rate, and include each limit of a star or a win.
        """
        if self.describe_overrun(run):
            return None
        counts = {"steps": run.steps, "episodes": run.episodes}
        stops: dict[str, int] = {}
        for limits in (self.par, get_star_limits(self.par, 2), self.budget):
            for name, count in counts.items():
                if count < (limit := limits.get(name, 0)):
                    stride = math.ceil(limit / MAX_CHECKS_PER_LIMIT)
                    stop = min(limit, (count // stride + 1) * stride)
                    stops[name] = min(stop, stops.get(name, stop))
        return StopCondition(**stops) if stops else None

    def is_at_budget(self, run: Run, check: StopCondition) -> bool:
        """Return whether reaching `check` has just used up the steps or the episodes."""
        is_last_step = run.steps == check.steps == self.budget.get("steps")
        return is_last_step or run.episodes == check.episodes == self.budget.get("episodes")

    def is_met(self, run: Run, streak: int = 0) -> bool:
        """This runs on every frame, so the measures that need a solver are tested last."""
        if self.describe_overrun(run):
            return False
        ordered = sorted(self.conditions, key=lambda condition: needs_solver(condition.name))
        return all(each.accepts_value(each.get_value(run, streak)) for each in ordered)


def list_campaign_paths() -> list[Path]:
    return sorted(CAMPAIGN_DIRECTORY.glob("*.toml"))


def is_challenge(path: Path) -> bool:
    if path.suffix.lower() != ".toml":
        return False
    with add_error_context(path):
        keys = map(normalize_key, parse_toml(read_text(path)))
        return not {"goal", "questions"}.isdisjoint(keys)


def read_challenge(path: Path) -> Challenge:
    with add_error_context(path):
        return parse_challenge(read_text(path), path.stem)


def parse_challenge(text: str, name: str) -> Challenge:
    fields = FieldReader(parse_toml(text), KEYS)
    goal = fields.get_table("goal")
    questions = parse_questions(fields.get_list("questions"), _parse_goal)
    with add_error_context("[goal]"):
        conditions = _parse_goal(goal) if goal or not questions else ()
    return Challenge(
        name=name,
        text=text,
        title=fields.get_text("title"),
        story=fields.get_text("story", ""),
        task=fields.get_text("task"),
        hint=fields.get_text("hint", ""),
        closing=fields.get_text("closing", ""),
        conditions=conditions,
        questions=questions,
        chapter=fields.get_text("chapter", ""),
        par=parse_par(fields),
        budget=parse_budget(fields, {each.name: each.minimum for each in conditions}),
    )


def _parse_goal(table: dict[str, Any]) -> tuple[Condition, ...]:
    goal = FieldReader(table, (*MEASURE_NAMES, "settings"))
    conditions = (
        *(_parse_bounds(name, value) for name, value in goal.values.items() if name != "settings"),
        *(_parse_setting_condition(*item) for item in goal.get_table("settings").items()),
    )
    if not conditions:
        raise BadInput("the table is empty, so doing nothing would win")
    return conditions


def _parse_bounds(name: str, value: object, *, is_setting: bool = False) -> Condition:
    with add_error_context(name):
        if isinstance(value, bool) and name.endswith("converged"):
            return Condition(name, is_setting, value, value)
        if not isinstance(value, dict) or not value:
            raise BadInput("the value must be { at_least = … } or { at_most = … }")
        bounds = FieldReader(value, ("at_least", "at_most"))
        minimum = bounds.get_number("at_least", 0) if "at_least" in bounds else -math.inf
        maximum = bounds.get_number("at_most", 0) if "at_most" in bounds else math.inf
        if minimum > maximum:
            raise BadInput(f"at_least ({minimum:g}) is above at_most ({maximum:g})")
        return Condition(name, is_setting, minimum, maximum)


def _parse_setting_condition(key: str, value: object) -> Condition:
    if (name := normalize_key(key)) not in SPECS:
        raise create_unknown_name_error("setting", key, SPECS)
    if isinstance(value, dict) and not isinstance(SPECS[name].default, str | bool):
        return _parse_bounds(name, value, is_setting=True)
    values = value if isinstance(value, list) and value else [value]
    choices = tuple(SPECS[name].parse_value(name, each) for each in values)
    if name in ("algo", "twin"):
        for algo in set(choices) - {"none"}:
            get_algorithm(algo)
    return Condition(name, is_setting=True, choices=choices)


def _load_base_level(fields: FieldReader, path: Path) -> Level:
    """Return the level that the challenge at `path` names or contains."""
    if isinstance(table := fields.values.get("level"), dict):
        if "title" not in map(normalize_key, table):
            table = {"title": fields.get_text("title")} | table
        with add_error_context("[level]"):
            return parse_level(tomlkit.dumps(table), path.stem)
    name = fields.get_text("level")
    if ":" in name:  # Gymnasium would import the module before the colon
        raise BadInput("level must be a shipped name, a file, or a built-in Gymnasium id")
    return load_level(path.parent / name if name.endswith(".toml") else name)


def load_challenge_level(path: Path) -> Level:
    """Return the challenge's level, with its settings. File names are relative to `path`."""
    with add_error_context(path):
        fields = FieldReader(parse_toml(read_text(path)), KEYS)
        level = _load_base_level(fields, path)
        with add_error_context("[settings]"):
            overrides = parse_settings(fields.get_table("settings"))
    # They override the level's tables for single algorithms too.
    level_settings = {
        key: value | overrides if isinstance(value, dict) else value
        for key, value in level.settings.items()
    }
    return replace(level, settings=level_settings | overrides)


def start_challenge(path: Path, overrides: Mapping[str, Any]) -> tuple[Run, RunMetadata]:
    challenge, level, transitions = read_challenge(path), load_challenge_level(path), None
    with add_error_context(path):
        fields = FieldReader(parse_toml(challenge.text), KEYS)
        if "transitions" in fields:
            transitions_path = path.parent / fields.get_text("transitions")
            transitions = read_transitions(transitions_path, level).transitions
        run = Run(level, transitions, **read_setting_files(level, overrides))
        if challenge.questions:
            validate_questions(challenge.questions, run)
        elif challenge.is_met(run):
            raise BadInput("[goal] is met before the first step, so doing nothing would win")
    return run, RunMetadata(challenge={"name": challenge.name, "toml": challenge.text})
