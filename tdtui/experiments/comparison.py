"""Run many seeds of several entries. Seed i here is the run that `--seed` i gives anywhere."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import zip_longest
from threading import Event

from tdtui.engine.configuration import validate_pairing
from tdtui.engine.learner import Learner
from tdtui.environments.level import Level
from tdtui.errors import BadInput
from tdtui.experiments.batches import require_reference_values, run_batch
from tdtui.experiments.results import ERROR_METRICS, START_ERROR, TOTAL_REWARD, Entry, Result
from tdtui.experiments.sampled_batches import SAMPLED_METRICS, run_sampled_batch
from tdtui.experiments.trainer import Job

__all__ = ["DEFAULT_JOBS", "METRICS", "Entry", "Result", "compare_entries", "list_metrics"]

DEFAULT_JOBS = min(2, os.cpu_count() or 1)
MIN_BATCH_COUNT = 8
MAX_BATCH_SEEDS = 32
MAX_BATCH_EPISODES = 100_000
METRICS = {
    "return": "return",
    "moves": "moves in the episode",
    "error": "RMS error against the truth",
    "first-action": "share that begin with action 0",
    "regret": "regret so far",
    START_ERROR: "squared error of the start value",
    TOTAL_REWARD: "cumulative reward",
}


def list_metrics(level: Level) -> list[str]:
    """Return the metrics that apply to `level`, the default first."""
    if level.is_bandit:
        return ["regret", "return", "error"]
    return ["return", "moves", "error", "first-action", START_ERROR, TOTAL_REWARD]


def compare_entries(
    level: Level,
    entries: Sequence[Entry],
    metric: str = "return",
    jobs: int = DEFAULT_JOBS,
    cancel: Event | None = None,
) -> Iterator[list[Result]]:
    """Yield the results each time more seeds have finished. They hold `metric`.

    Unless it is one of SAMPLED_METRICS, they also hold return and moves.
    Batches are the same and are merged in the same order for any `jobs`, so the numbers are too.
    """
    _validate_entries(level, entries, metric)
    cancel = cancel or Event()
    size = sum(
        (1 if each.is_planner else each.seeds)
        * (each.moves if metric == TOTAL_REWARD else each.episodes)
        for each in entries
    )
    job = Job({entry.settings.algo for entry in entries}, size, cancel)
    run_seeds = run_sampled_batch if metric in SAMPLED_METRICS else run_batch
    results = [Result(entry) for entry in entries]
    pending: deque[tuple[Result, Future[Result]]] = deque()

    def merge_batches(max_pending: int) -> Iterator[list[Result]]:
        while len(pending) > max_pending:
            result, future = pending.popleft()
            batch = future.result()
            if not cancel.is_set():
                result.merge_batch(batch)
                yield results

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for batches in zip_longest(*map(_split_seeds, entries)):
                for result, seeds in zip(results, batches, strict=True):
                    if seeds and not cancel.is_set():
                        entry = result.entry
                        arguments = entry.level or level, entry, seeds, metric, job
                        future = pool.submit(run_seeds, *arguments)
                        pending.append((result, future))
                    yield from merge_batches(max_pending=2 * jobs)
            yield from merge_batches(max_pending=0)
        finally:
            cancel.set()


def _validate_entries(level: Level, entries: Sequence[Entry], metric: str) -> None:
    if metric not in (metrics := list_metrics(level)):
        raise BadInput(f"{level.title} has no {metric}; choose from {', '.join(metrics)}")
    for entry in entries:
        learner = Learner(entry.level or level, entry.settings)  # raises on invalid settings
        validate_pairing(replace(entry.settings, twin="none"), learner.environment.capabilities)
        if entry.is_planner and metric == TOTAL_REWARD:
            raise BadInput(f"{entry.label} makes no moves, so it has no {metric}")
        if entry.level_change and metric != TOTAL_REWARD:
            move = entry.level_change.move
            raise BadInput(f"the level changes at move {move:,}, so the metric is {TOTAL_REWARD}")
        if metric in ERROR_METRICS:
            require_reference_values(learner.level, entry)


def _split_seeds(entry: Entry) -> Iterator[range]:
    limits = entry.seeds // MIN_BATCH_COUNT, MAX_BATCH_SEEDS, MAX_BATCH_EPISODES // entry.episodes
    batch_size = entry.seeds if entry.is_planner else max(1, min(limits))
    seeds = range(entry.settings.seed, entry.settings.seed + entry.seeds)
    return (seeds[start : start + batch_size] for start in range(0, entry.seeds, batch_size))
