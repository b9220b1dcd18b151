"""Visit counts, for a step size of 1/n."""

import numpy as np

from tdtui.arrays import IntArray


def count_occurrences(keys: IntArray) -> IntArray:
    """Return, for each key, how often it has occurred up to and including its index."""
    order, counts = keys.argsort(kind="stable"), np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order]) + 1
    return counts
