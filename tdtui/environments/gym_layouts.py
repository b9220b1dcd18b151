"""How Gymnasium's toy-text environments are drawn."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdtui.environments.layout import (
    COMPASS,
    TILES,
    Graph,
    Grid,
    Layer,
    Tile,
    create_numbered_graph,
)
from tdtui.environments.mdp import Outcomes

TAXI_STANDS = {"R": (0, 0), "G": (0, 4), "Y": (4, 0), "B": (4, 3)}
TAXI_PICTURE_SHAPE = (7, 11)


def read_map(env: Any) -> list[str]:
    """Return the rows of `env.desc`, or none if it is not a rectangle of characters."""
    if type(env).__name__ not in ("FrozenLakeEnv", "TaxiEnv"):
        return []
    try:
        cells = np.asarray(getattr(env, "desc", ()), dtype="c")
        return [b"".join(row).decode("ascii") for row in cells.tolist()] if cells.ndim == 2 else []
    except TypeError, ValueError:
        return []


def create_layout(class_name: str, rows: list[str], outcomes: Outcomes) -> Grid | Graph:
    """Return the map for `class_name` if it matches `outcomes`, or else numbered states."""
    state_count, action_count, outcome_count = outcomes.probability.shape
    outcome_labels = ("slipped", "", "slipped") if outcome_count == 3 else ()
    grid = None
    if class_name == "FrozenLakeEnv" and rows:
        rows = ["".join(cell if cell in "SGH" else "F" for cell in row) for row in rows]
        grid = _create_grid(rows, ("left", "down", "right", "up"), outcome_labels)
    elif class_name == "CliffWalkingEnv":
        grid = _create_grid(
            ["." * 12] * 3 + ["S" + "C" * 10 + "G"], tuple(COMPASS)[:4], outcome_labels
        )
    elif class_name == "TaxiEnv" and rows and (len(rows), len(rows[0])) == TAXI_PICTURE_SHAPE:
        grid = _create_taxi_grid(rows)
    if grid and _is_consistent_with_outcomes(grid, outcomes):
        return _copy_tile_rewards(grid, outcomes)
    return create_numbered_graph(state_count, action_count)


def _get_state_letters(grid: Grid) -> NDArray[np.str_]:
    return np.array(list("".join(grid.rows))).repeat(len(grid.layers))


def _is_consistent_with_outcomes(grid: Grid, outcomes: Outcomes) -> bool:
    """Return whether `grid` has the size of `outcomes`, and its moves match their directions."""
    layer_count = len(grid.layers)
    state_count = grid.height * grid.width * layer_count
    if outcomes.next_state.shape[:2] != (state_count, len(grid.actions)):
        return False
    states = np.arange(state_count)[:, None]
    letters = _get_state_letters(grid)
    for action, move in enumerate(grid.moves):
        if move:
            actual = outcomes.next_state[:, action]
            expected = states + (move[0] * grid.width + move[1]) * layer_count
            # A move may also be blocked, or fall back to the start.
            is_consistent = (actual == expected) | (actual == states) | (letters[actual] == "S")
            if not is_consistent.any(axis=1)[~np.isin(letters, list("CGH"))].all():
                return False
    return True


def _copy_tile_rewards(grid: Grid, outcomes: Outcomes) -> Grid:
    """Label each tile that ends an episode with what the environment pays for entering it."""
    letters = _get_state_letters(grid)
    ending_letters = [letter for letter, tile in grid.tiles.items() if tile.ends]
    is_possible = (outcomes.probability > 0) & ~np.isin(letters, ending_letters)[:, None, None]
    tiles = dict(grid.tiles)
    for letter in ending_letters:
        rewards = set(
            outcomes.reward[is_possible & (letters == letter)[outcomes.next_state]].tolist()
        )
        tiles[letter] = replace(tiles[letter], reward=rewards.pop() if len(rewards) == 1 else None)
    return replace(grid, tiles=tiles)


def _create_grid(
    rows: list[str], actions: tuple[str, ...], outcome_labels: tuple[str, ...]
) -> Grid:
    return Grid(
        tuple(rows),
        TILES,
        actions,
        tuple(COMPASS[action] for action in actions),
        outcome_labels=outcome_labels,
    )


def _create_taxi_grid(picture: list[str]) -> Grid:
    layers = []
    for passenger in [*TAXI_STANDS, None]:
        for destination, cell in TAXI_STANDS.items():
            marks = {cell: "D"} | ({TAXI_STANDS[passenger]: "P"} if passenger else {})
            caption = f"passenger {f'at {passenger}' if passenger else 'aboard'}, to {destination}"
            layers.append(Layer(caption, marks, "@" if passenger else "&"))
    return Grid(
        rows=tuple(re.sub("[^rgyb]", ".", line[1:-1:2].lower()) for line in picture[1:-1]),
        tiles=dict.fromkeys(".rgyb", Tile()),
        actions=("south", "north", "east", "west", "pickup", "dropoff"),
        moves=(*(COMPASS[direction] for direction in ("down", "up", "right", "left")), None, None),
        outcome_labels=("", "slipped", "slipped"),
        fences=frozenset(
            (row, column)
            for row in range(5)
            for column in range(4)
            if picture[row + 1][2 * column + 2] == "|"
        ),
        layers=tuple(layers),
    )
