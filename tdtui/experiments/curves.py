"""Results as curves to plot, with exact reference lines."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.arrays import FloatArray
from tdtui.core.settings import Settings, format_setting
from tdtui.engine.configuration import list_used_settings
from tdtui.engine.reference_values import get_final_epsilon
from tdtui.environments.level import Level
from tdtui.experiments.comparison import METRICS, Entry, Result
from tdtui.experiments.experiment import format_values, get_sweep_label
from tdtui.experiments.results import START_ERROR, TOTAL_REWARD
from tdtui.solvers.evaluation import UnboundedValuesError
from tdtui.solvers.solver import solve_policy

OPTIMAL_LABEL = "optimal"


@dataclass(frozen=True)
class Curve:
    label: str
    x: FloatArray
    y: FloatArray
    spread: FloatArray  # the standard deviation between seeds
    seed_count: int = 1

    @property
    def band(self) -> FloatArray:
        """Two standard errors of the mean. One standard deviation would fill the chart."""
        return 2 * self.spread / math.sqrt(self.seed_count)


@dataclass(frozen=True)
class Plot:
    x_label: str
    y_label: str
    curves: list[Curve]
    references: dict[str, float]  # horizontal lines, by label
    has_log_x: bool = False


@lru_cache(maxsize=128)
def _compute_best_return(level: Level, epsilon: float, max_steps: int) -> float:
    """Return the highest expected undiscounted return of an ε-greedy policy; inf if unbounded."""
    try:
        return solve_policy(level, "epsilon-greedy", 1.0, epsilon, max_steps).start_value
    except UnboundedValuesError:
        return math.inf


def _get_behavior_epsilon(settings: Settings) -> float | None:
    """Return the final ε of the behavior policy, or None if it is not ε-greedy."""
    if "behavior" in list_used_settings(settings) and settings.behavior == "epsilon-greedy":
        return get_final_epsilon(settings)
    return None


def compute_references(level: Level, settings: Settings) -> dict[str, float]:
    """Return upper bounds on the mean plotted return, which is undiscounted and truncated."""
    if level.mdp is None:
        return {}
    max_steps = settings.max_steps
    if "rollout" in ALGORITHMS[settings.algo].rule.settings:
        max_steps = min(max_steps or settings.rollout, settings.rollout)
    optimum = _compute_best_return(level, 0.0, max_steps)
    lines = {OPTIMAL_LABEL: optimum}
    if epsilon := _get_behavior_epsilon(settings):
        value = _compute_best_return(level, epsilon, max_steps)
        lines[f"best at ε {format_setting(epsilon)}"] = min(value, optimum)  # against rounding
    return {label: value for label, value in lines.items() if math.isfinite(value)}


def find_references(level: Level, entries: Sequence[Entry]) -> dict[str, float]:
    """Return the shared lines, and the optimum of each swept level if those differ."""
    shared_lines = _find_shared_references(level, entries)
    if OPTIMAL_LABEL in shared_lines:
        return shared_lines
    entries_by_level = defaultdict(list)
    for entry in entries:
        entries_by_level[format_values(entry.level_options)].append(entry)
    return {
        f"{OPTIMAL_LABEL}, {label}": lines[OPTIMAL_LABEL]
        for label, group in entries_by_level.items()
        if OPTIMAL_LABEL in (lines := _find_shared_references(level, group))
    } | shared_lines


def _find_shared_references(level: Level, entries: Sequence[Entry]) -> dict[str, float]:
    """Return the lines that hold for every entry; for the ε line, for every ε-greedy entry."""
    all_lines = [compute_references(entry.level or level, entry.settings) for entry in entries]
    epsilon_greedy_lines = [
        lines
        for lines, entry in zip(all_lines, entries, strict=True)
        if _get_behavior_epsilon(entry.settings) is not None
    ]
    return {
        label: value
        for label, value in (epsilon_greedy_lines or all_lines)[0].items()
        if all(
            math.isclose(lines.get(label, math.nan), value)
            for lines in (all_lines if label == OPTIMAL_LABEL else epsilon_greedy_lines)
        )
    }


def _create_curve(result: Result, metric: str) -> Curve:
    entry = result.entry
    is_plotted = entry.select_plotted_points(metric)
    return Curve(
        entry.label,
        x=entry.list_points(metric)[is_plotted].astype(float),
        y=result.compute_mean(metric)[is_plotted],
        spread=result.compute_std(metric)[is_plotted],
        seed_count=result.seeds,
    )


def create_plot(
    results: list[Result], metric: str, references: dict[str, float], x_setting: str = ""
) -> Plot:
    """Plot `metric` by episode, or each result's mean against the value of `x_setting`."""
    results = [result for result in results if result.seeds]
    references = references if metric == "return" else {}
    if not x_setting:
        curves = [_create_curve(result, metric) for result in results]
        x_label = "move" if metric == TOTAL_REWARD else "episode"
        return Plot(x_label, METRICS[metric], curves, references, metric == START_ERROR)
    series = defaultdict(list)
    optima, lines = defaultdict(list), dict(references)
    for result in results:
        entry, x = result.entry, float(result.entry.get_swept_value(x_setting))
        series[entry.label].append((x, result.average_plotted_points(metric), 0.0))
        # An optimum that depends on the level option on the x axis is a curve, and not a line.
        label = f"{OPTIMAL_LABEL}, {format_values(entry.level_options)}"
        if x_setting in entry.level_options and label in lines:
            others = {name: v for name, v in entry.level_options.items() if name != x_setting}
            curve_label = ", ".join(filter(None, (OPTIMAL_LABEL, format_values(others))))
            optima[curve_label].append((x, lines.pop(label), 0.0))
    series |= optima
    curves = [Curve(label, *np.array(sorted(points)).T) for label, points in series.items()]
    return Plot(get_sweep_label(x_setting), f"mean {METRICS[metric]}", curves, lines)
