"""Copies of a table at the ends of chosen episodes, taken without leaving the compiled loop."""

import numpy as np

from tdtui.arrays import FloatArray, IntArray
from tdtui.jit.markers import copy_array, kernel, struct


@struct
class TableSamples:
    table: FloatArray  # a flat view of the learner's
    episodes: IntArray  # increasing
    rows: FloatArray  # one for each of `episodes`
    count: int = 0  # of the rows that are written

    @classmethod
    def from_table(cls, table: FloatArray, episodes: IntArray) -> TableSamples:
        rows = np.zeros((len(episodes), table.size))
        return cls(table=table.reshape(-1), episodes=episodes.astype(np.int64), rows=rows)

    @kernel
    def record_episode(self, episode: int) -> None:
        if self.count < len(self.episodes) and episode == self.episodes[self.count]:
            copy_array(self.table, self.rows[self.count])
            self.count += 1


NO_SAMPLES = TableSamples.from_table(np.zeros(0), np.zeros(0, np.int64))
