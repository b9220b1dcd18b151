"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014).

Its whole state is one integer, so a checkpoint holds it, compiled code inlines it, and a saved
run does not depend on a library's stream.
"""

import math
from typing import Any

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.jit.markers import UInt64, kernel, struct
from tdtui.jit.state import stored

_INCREMENT = 0x9E3779B97F4A7C15
_MASK = 2**64 - 1


@kernel
def mix_bits(z: int) -> int:
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
    return z ^ (z >> 31)


@struct
class Rng:
    state: UInt64 = stored("state", constraint=lambda rng: rng.state >= 0)

    @classmethod
    def from_seed(cls, seed: int) -> Rng:
        return cls(state=mix_bits(seed))

    @kernel
    def sample_uniform(self) -> float:
        """Return a number in [0, 1)."""
        self.state = (self.state + _INCREMENT) & _MASK
        return (mix_bits(self.state) >> 11) * 2.0**-53

    @kernel
    def sample_integer(self, count: int) -> int:
        """Return one of 0 … count − 1."""
        return math.trunc(self.sample_uniform() * count)

    @kernel
    def sample_normal(self) -> float:
        radius = math.sqrt(-2.0 * math.log(1.0 - self.sample_uniform()))
        return radius * math.cos(2.0 * math.pi * self.sample_uniform())

    @kernel
    def sample_index(self, probabilities: FloatArray) -> int:
        """Return an index drawn by its probability. One of probability 0 is never drawn."""
        remainder, index = self.sample_uniform(), 0
        for i in range(len(probabilities)):
            # A conditional move, because a processor cannot predict a branch on a random draw.
            index = i if (remainder >= 0.0) & (probabilities[i] > 0.0) else index
            remainder -= probabilities[i]
        return index

    def sample_side_stream(self, count: int) -> FloatArray:
        """Return `count` numbers in [0, 1) from another stream, without advancing this one."""
        steps = np.arange(1, count + 1, dtype=np.uint64)
        states: Any = np.uint64(self.state ^ _MASK) + _INCREMENT * steps
        return np.asarray((mix_bits(states) >> 11) * 2.0**-53)
