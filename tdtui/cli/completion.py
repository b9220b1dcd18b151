"""Parameter types that a shell can complete."""

from collections.abc import Callable, Iterable

import click
lazy from click.shell_completion import CompletionItem

lazy from tdtui.environments.gym_factory import KNOWN_IDS
lazy from tdtui.environments.levels import list_builtin_levels


class CompletableText(click.types.StringParamType):
    """Any text. It completes to one of `list_candidates()`, or else to a file if `takes_files`."""

    def __init__(
        self, list_candidates: Callable[[], Iterable[str]], takes_files: bool = False
    ) -> None:
        self._list_candidates, self._takes_files = list_candidates, takes_files

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        candidates = [
            candidate for candidate in self._list_candidates() if candidate.startswith(incomplete)
        ]
        if candidates or not self._takes_files:
            return list(map(CompletionItem, candidates))
        return [CompletionItem(incomplete, type="file")]


def list_level_names() -> list[str]:
    return [*list_builtin_levels(), *KNOWN_IDS]


LEVEL = CompletableText(list_level_names, takes_files=True)
