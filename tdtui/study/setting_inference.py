"""Estimate α, γ, ε and a constant initial Q from a log's updates."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.errors import BadInput
from tdtui.study.log import StudentLog
from tdtui.study.mistakes import iter_mistaken_targets

SAMPLE_ROW_COUNT = 50_000
VOTE_COUNT = 2000
MAX_RELATIVE_RESIDUAL = 0.1


def find_matching_settings(log: StudentLog, wrong_row: int) -> dict[str, float]:
    """Return round values under which every row is right, if there are any."""
    for estimates in _estimate_settings(log):
        for values in _iter_rounded(estimates):
            with suppress(BadInput):  # out of range
                candidate = log.replace_settings(values)
                if candidate.is_row_right(wrong_row) and candidate.find_first_wrong_row() is None:
                    return values
    return {}


def iter_initial_constants(log: StudentLog) -> Iterator[float]:
    """Yield the round constants that make the first row that depends on the constant right."""
    for values in _iter_rounded({"initial_q": _solve_initial_constant(log)}, 3):
        if values["initial_q"] != log.settings.initial_q and abs(values["initial_q"]) > 1e-9:
            yield values["initial_q"]


def find_mistaken_constants(log: StudentLog) -> list[float]:
    """Return the round initial constants under which a known mistake explains the first row."""
    chunks = [log.replace_settings({"initial_q": each}).create_chunk(0, 1) for each in (0.0, 1.0)]
    at_zero, at_one = (
        np.hstack([batch.compute_new_value(target) for _, target in iter_mistaken_targets(batch)])
        for batch in (chunk.batch for chunk in chunks)
    )
    with np.errstate(all="ignore"):
        estimates = (chunks[0].q_after - at_zero) / (at_one - at_zero)
    rounded = np.array([[float(f"{value:.2g}") for value in estimates[0]]])
    is_usable = np.isfinite(rounded) & (np.abs(rounded) > 1e-9)
    errors = np.abs(
        at_zero + np.where(is_usable, rounded, 0) * (at_one - at_zero) - chunks[0].q_after
    )
    return list(map(float, np.unique(rounded[is_usable & (errors <= chunks[1].tolerance)])))


def infer_script_settings(log: StudentLog, given: frozenset[str]) -> dict[str, float]:
    """Return the α and γ outside `given` on which most rows agree, so that wrong rows lose."""
    terms, changes = _create_linear_system(log)
    alpha, gamma = log.alpha[0], log.settings.gamma
    infers_alpha = "alpha" not in given and log.columns.alpha is None
    values: dict[str, float] = {}
    with np.errstate(all="ignore"):
        if "gamma" not in given:
            if infers_alpha:  # Cramer's rule on pairs of rows
                is_informative = terms[:, 1] != 0
                (x, y), z = terms[is_informative].T, changes[is_informative]
                x2, y2, z2 = (np.roll(each, 1) for each in (x, y, z))
                gammas = (x * z2 - x2 * z) / (z * y2 - z2 * y)
            else:
                terms, changes = _create_linear_system(log, divides_by_alpha=True)
                gammas = (changes - terms[:, 0]) / terms[:, 1]
            values["gamma"] = gamma = _select_mode(gammas[gammas >= 0], gamma)
        if infers_alpha:
            alphas = changes / (terms @ [1, gamma])
            values["alpha"] = _select_mode(alphas[alphas > 0], alpha)
    return values


def _select_mode(estimates: FloatArray, default: float) -> float:
    valid = estimates[estimates < 1 + 1e-5][:VOTE_COUNT]
    counts = Counter(float(f"{value:.4g}") for value in valid)
    if not counts:
        return float(default)
    mode = counts.most_common(1)[0][0]
    median = np.median(valid[np.abs(valid - mode) <= 5e-4 * mode])
    return mode if abs(median - mode) < 1e-5 * mode else min(float(f"{median:.12g}"), 1.0)


def _iter_rounded(estimates: dict[str, float], max_digits: int = 4) -> Iterator[dict[str, float]]:
    previous = None
    for digits in range(1, max_digits + 1):
        values = {name: float(f"{value:.{digits}g}") for name, value in estimates.items()}
        if values != previous:
            yield values
        previous = values


def _create_linear_system(
    log: StudentLog, *, divides_by_alpha: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Return both sides of q_after − Q = α·(r − Q) + αγ·bootstrap value, for unambiguous rows."""
    chunk = log.create_chunk(0, min(SAMPLE_ROW_COUNT, log.chunk_size), for_diagnosis=False)
    batch = chunk.batch
    candidates = batch.compute_bootstrap_value() * ~batch.terminated
    bootstrap_value = np.fmin.reduce(candidates, axis=1)
    is_usable = (np.fmax.reduce(candidates, axis=1) == bootstrap_value) & chunk.is_determined
    terms = np.column_stack([batch.reward - batch.estimate, bootstrap_value])
    changes = (chunk.q_after - batch.estimate) / (batch.alpha if divides_by_alpha else 1)
    return terms[is_usable], changes[is_usable, 0]


def _fit_coefficients(log: StudentLog, terms: FloatArray, changes: FloatArray) -> FloatArray | None:
    """Return the least-squares solution, or None if rounding cannot explain its residual."""
    if not len(changes):
        return None
    coefficients = np.linalg.lstsq(terms, changes)[0]
    limit = MAX_RELATIVE_RESIDUAL * np.linalg.norm(changes)
    limit += 3 * log.q_rounding[:SAMPLE_ROW_COUNT].max() * np.sqrt(len(changes))
    return coefficients if np.linalg.norm(terms @ coefficients - changes) <= limit else None


def _estimate_settings(log: StudentLog) -> Iterator[dict[str, float]]:
    terms, changes = _create_linear_system(log)
    if (fit := _fit_coefficients(log, terms @ [[1], [log.settings.gamma]], changes)) is not None:
        yield {"alpha": fit[0]}
    if (fit := _fit_coefficients(log, terms, changes)) is not None and fit[0] > 0:
        yield {"gamma": fit[1] / fit[0]}
        yield {"alpha": fit[0], "gamma": fit[1] / fit[0]}
    if np.ptp(log.alpha) > 0 and log.alpha.all():
        terms, changes = _create_linear_system(log, divides_by_alpha=True)
        if (fit := _fit_coefficients(log, terms, changes)) is not None and fit[0] > 0:
            yield {"gamma": fit[1] / fit[0]}
    if log.bootstrap == "expectation":
        slopes, offsets = _create_setting_equations(log, "epsilon", SAMPLE_ROW_COUNT)
        if (fit := _fit_coefficients(log, slopes, offsets)) is not None:
            yield {"epsilon": fit[0]}
    if log.columns.initial_q is None and not log.has_unknown_entries:
        yield {"initial_q": _solve_initial_constant(log)}


def _solve_initial_constant(log: StudentLog) -> float:
    return float(np.linalg.lstsq(*_create_setting_equations(log, "initial_q", 1))[0].item())


def _create_setting_equations(
    log: StudentLog, name: str, row_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return both sides of slope·setting = offset, for ε or an untouched initial Q."""
    row_count = min(row_count, log.chunk_size)
    chunks = [
        log.replace_settings({name: each}).create_chunk(0, row_count, for_diagnosis=False)
        for each in (0.0, 1.0)
    ]
    at_zero, at_one = (
        np.fmax.reduce(each.batch.compute_new_value(each.batch.compute_target()), axis=1)
        for each in chunks
    )
    return (at_one - at_zero)[:, None], chunks[0].q_after[:, 0] - at_zero
