"""In which order do an algorithm's lines run?"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from tdtui.algorithms.registry import get_algorithm
from tdtui.core.pseudocode import CodeLine, Pseudocode
from tdtui.engine.run import Run
from tdtui.study.questions.base import Verdict
from tdtui.study.questions.specs import QuestionSpec

# Why a line comes before the later ones, by its key.
REASONS = {
    "first_action": "the first action is chosen once, before the loop",
    "action": "nothing can happen until an action is chosen",
    "move": "r and s' are unknown until then",
    "next_action": "the target needs a'",
    "sample": "the target needs a'",
    "target": "the update needs its result, computed from this step's values",
    "update": "the update must still find this step's state",
    "advance": "the loop goes on from the new state",
}
HEADING_REASON = "it governs the lines below it"
# Pairs of lines in one block of which neither reads what the other writes.
INDEPENDENT_KEYS = {
    frozenset((key, other))
    for key, others in {
        "trace": ("action", "move", "next_action", "target"),
        "store": ("target", "update"),
        "draw": ("action", "move"),  # Double Q's; a draw from a buffer still follows "store"
        "probability": ("move",),
        "step_size": ("target",),
        "sync": ("advance",),
    }.items()
    for other in others
}


@dataclass(frozen=True)
class OrderQuestion:
    code: Pseudocode
    labels: tuple[str, ...]  # the lines' texts, shuffled

    @property
    def answer(self) -> tuple[str, ...]:
        return tuple(line.text for line in self.code)

    def check_answer(self, texts: Sequence[str]) -> Verdict:
        """Accept each order that computes the same as `code`."""
        mismatch_count = sum(a != b for a, b in zip(self.answer, texts, strict=True))
        if not (violation := self._find_violation(texts)):
            return Verdict(
                True, "That order works too." if mismatch_count else "That is the order."
            )
        line, text = violation
        reason = HEADING_REASON if line.text.endswith(":") else REASONS.get(line.key)
        sentence = f'"{line.text}" comes before "{text}"' + (f": {reason}." if reason else ".")
        return Verdict(
            False, f"Two lines are swapped. {sentence}" if mismatch_count == 2 else sentence
        )

    def _find_violation(self, texts: Sequence[str]) -> tuple[CodeLine, str] | None:
        """Return a line, and the first of `texts` that must follow it but precedes it."""
        remaining = list(self.code)
        for text in texts:
            index = [line.text for line in remaining].index(text)
            placed = remaining.pop(index)
            for line in remaining[:index]:
                is_independent = frozenset((line.key, placed.key)) in INDEPENDENT_KEYS
                if not (is_independent and line.indent == placed.indent):
                    return line, text
        return None


def create_order_question(spec: QuestionSpec, run: Run) -> OrderQuestion:
    code = get_algorithm(spec.algo or run.settings.algo).get_pseudocode(run.learner.agent)
    texts = [line.text for line in code]
    labels = sorted(texts, key=lambda text: zlib.crc32(text.encode()))
    return OrderQuestion(code, tuple(labels[::-1] if labels == texts else labels))
