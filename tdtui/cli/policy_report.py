"""A policy with its values, as `solve` and `train` print them."""

from tdtui.arrays import FloatArray
from tdtui.cli.output import Printer
from tdtui.environments.blackjack import BlackjackLayout
from tdtui.environments.level import Level
lazy from tdtui.cli.blackjack_report import print_blackjack_maps


def print_policy(
    printer: Printer, level: Level, Q: FloatArray | None, V: FloatArray | None, policy: FloatArray
) -> None:
    if V is not None and isinstance(level.layout, BlackjackLayout):
        print_blackjack_maps(printer, level, V, policy)
    else:
        printer.print_map(level, V, policy)
        printer.print_action_table(level, *((policy, "π") if Q is None else (Q, "Q")))
