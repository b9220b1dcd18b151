"""The spellings of a level's states and actions that files may use."""

from tdtui.environments.layout import ARROWS, EXIT_ACTION, Grid
from tdtui.environments.level import Level

_DIRECTION_NAMES = {
    "up": ("north", "u", "n", "^"), "right": ("east", "r", "e", ">"),
    "down": ("south", "d", "s", "v"), "left": ("west", "l", "w", "<"),
}  # fmt: skip


def _index_names(names: list[str]) -> dict[str, int]:
    """Map each index, lowercase name and exact name to the index. Later spellings win."""
    spellings = (map(str, range(len(names))), map(str.lower, names), names)
    return {name: index for spelling in spellings for index, name in enumerate(spelling)}


def index_state_names(level: Level) -> dict[str, int]:
    is_layered = isinstance(level.layout, Grid) and len(level.layout.layers) > 1
    return _index_names(
        [
            str(state) if is_layered else level.get_state_name(state)
            for state in range(level.shape[0])
        ]
    )


def index_action_names(level: Level, state: int) -> dict[str, int]:
    return _index_names(list(level.layout.get_action_names(state)))


def index_action_spellings(level: Level, state: int) -> dict[str, int]:
    """Return `index_action_names`, and on a map every action's arrow and compass names.

    An exit comes after the map's actions.
    """
    if not isinstance(grid := level.layout, Grid):
        return index_action_names(level, state)
    names = {str(action): action for action in range(len(grid.actions))}
    for action, (name, move) in enumerate(zip(grid.actions, grid.moves, strict=True)):
        arrows = [ARROWS[move]] if move else []
        names |= dict.fromkeys([name.lower(), *arrows, *_DIRECTION_NAMES.get(name, ())], action)
    return names | ({EXIT_ACTION: len(grid.actions)} if grid.has_exits else {})
