"""Estimate how a log's columns were rounded."""

import numpy as np

from tdtui.arrays import FloatArray

SAMPLE_SIZE = 20_000
MIN_ROUNDED_VALUE_COUNT = 5  # a column of α or ε with fewer distinct values was typed, not computed


def estimate_setting_rounding(values: FloatArray) -> FloatArray:
    """Return the rounding error of a column of α or ε. Values such as 0.05 are exact."""
    is_typed = np.allclose(values, values.round(2), rtol=1e-15, atol=0)
    if np.ptp(values) == 0 or (is_typed and len(np.unique(values)) < MIN_ROUNDED_VALUE_COUNT):
        return np.broadcast_to(0.0, len(values))
    return estimate_rounding(values)


def estimate_rounding(values: FloatArray) -> FloatArray:
    """Return half a unit in the last digit of a column with at least 2 decimals or 3 digits."""
    sample = values[:: max(1, len(values) // SAMPLE_SIZE)]
    rounding = 0.0
    is_float32 = np.array_equal(sample, sample.astype(np.float32))
    for decimals in range(2, 12):
        rounded = sample.round(decimals)
        if is_float32 and decimals < 7:  # a rounded float32 prints as -0.9800000190734863
            rounded = rounded.astype(np.float32).astype(float)
        if (np.abs(sample - rounded) <= 1e-15 * np.abs(rounded)).all():
            rounding = 0.5 * 10.0**-decimals
            break
    magnitudes = _compute_magnitudes(sample)
    for digits in range(3, 9):  # as "%g" writes them
        mantissas = sample / magnitudes * 10 ** (digits - 1)
        if (np.abs(mantissas - mantissas.round()) <= 1e-6).all():
            uses_all_digits = np.abs(mantissas.round()) % 10 != 0
            if len(set(magnitudes[uses_all_digits])) > 1:  # np.unique would import numpy.ma
                half_units = 0.5 * _compute_magnitudes(values) / 10 ** (digits - 1)
                return np.asarray(np.maximum(rounding, half_units))
            break
    return np.broadcast_to(rounding, len(values))


def _compute_magnitudes(values: FloatArray) -> FloatArray:
    """Return the power of ten of each value's first digit."""
    return np.asarray(10 ** np.floor(np.log10(np.abs(values) + 1e-300)))
