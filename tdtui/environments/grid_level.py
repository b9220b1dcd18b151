"""Level files that hold a map."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.environments.layout import COMPASS, TILES, Grid, Move, Tile
from tdtui.environments.mdp import Outcomes, allocate_outcomes
from tdtui.errors import BadInput, add_error_context, quote_value, sanitize_text
from tdtui.fields import FieldReader, validate_integer

KEYS = ("map", "tiles", "step_reward", "bump_reward", "slip", "wind", "gusts", "moves")
TILE_KEYS = ("reward", "noise", "ends", "sends_to", "when", "wall", "start", "single_action")
MAX_SIDE = 200
SINGLE_EXIT_VERSION = 2  # in a level source of version 1, an exit has every action


class Perturbation(NamedTuple):
    """One way in which an action can be carried out."""

    probability: float
    turn: int  # clockwise quarter turns
    gust: int  # added to a non-zero wind
    label: str


def split_map_rows(text: str) -> list[str]:
    """Return the rows of a map, ignoring whitespace and empty lines."""
    return [row for line in text.splitlines() if (row := "".join(line.split()))]


def parse_dynamics(fields: FieldReader, version: int) -> tuple[Outcomes, FloatArray, Grid]:
    tiles = _parse_tiles(fields.get_table("tiles"), version)
    map_value = fields.values.get("map")  # as Gymnasium writes maps
    text = (
        "\n".join(map(str, map_value))
        if isinstance(map_value, list)
        else fields.get_raw_text("map")
    )
    rows, custom_tiles = _parse_rows(text, tiles), fields.get_table("tiles")
    for letter in custom_tiles.keys() - set(text) - TILES.keys():
        if letter.upper() in set(text) - custom_tiles.keys():
            raise BadInput(f"[tiles.{letter}] is not on the map. Did you mean {letter.upper()}?")
    wind = tuple(
        validate_integer("wind", strength, -MAX_SIDE, MAX_SIDE)
        for strength in fields.get_list("wind")
    )
    if "wind" in fields and len(wind) != len(rows[0]):
        raise BadInput(f"wind has {len(wind)} numbers, but the map has {len(rows[0])} columns")
    actions = tuple(COMPASS)[: 8 if fields.get_choice("moves", ("rook", "king")) == "king" else 4]
    grid = Grid(rows, tiles, actions, tuple(COMPASS[name] for name in actions), wind)

    start = _map_cells(grid, {letter: tile.start for letter, tile in tiles.items()})
    if not start.any():
        raise BadInput("map has no start. Put an S where episodes begin.")
    outcomes, outcome_labels = _build_outcomes(grid, fields)
    return outcomes, start / start.sum(), replace(grid, outcome_labels=outcome_labels)


def _parse_tiles(tables: Mapping[str, Any], version: int) -> dict[str, Tile]:
    tiles = dict(TILES)
    for letter, table in tables.items():
        with add_error_context(f"[tiles.{sanitize_text(letter[:20])}]"):
            if len(letter) != 1 or not "!" <= letter <= "~":
                raise BadInput("a tile's name is one ASCII letter, digit or sign")
            fields, tile = FieldReader(table, TILE_KEYS), TILES.get(letter, Tile())
            tile = Tile(
                reward=fields.get_number("reward", 0) if "reward" in fields else tile.reward,
                noise=fields.get_number("noise", 0, minimum=0),
                ends=fields.get_flag("ends", tile.ends and "sends_to" not in fields),
                sends_to=fields.get_text(
                    "sends_to", "" if fields.get_flag("ends") else tile.sends_to
                ),
                acts_on_leaving=fields.get_choice("when", ("landing", "leaving")) == "leaving",
                wall=fields.get_flag("wall", tile.wall),
                start=fields.get_flag("start", tile.start),
            )
            if tile.ends and tile.sends_to:
                raise BadInput("a tile cannot both end the episode and send the agent on")
            if tile.start and not tile.is_walkable:
                raise BadInput("a start must be a tile that the agent can stand on")
            can_exit = tile.ends and tile.acts_on_leaving
            is_exit = fields.get_flag("single_action", can_exit and version >= SINGLE_EXIT_VERSION)
            if is_exit and not can_exit:
                raise BadInput('single_action needs ends = true and when = "leaving"')
            tiles[letter] = replace(tile, is_exit=is_exit)
    return tiles


def _parse_rows(text: str, tiles: Mapping[str, Tile]) -> tuple[str, ...]:
    rows = split_map_rows(text)
    if not rows:
        raise BadInput("map is empty")
    height, width = len(rows), max(map(len, rows))
    if max(height, width) > MAX_SIDE:
        raise BadInput(f"map is {height}×{width}, over the limit of {MAX_SIDE}×{MAX_SIDE}")
    # An undefined lowercase letter stands for the uppercase one.
    capitals = {ord(letter.lower()): letter for letter in tiles if letter.lower() not in tiles}
    rows = [row.translate(capitals) for row in rows]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise BadInput(f"map row {number} has {len(row)} cells, but row 1 has {len(rows[0])}")
        if unknown_letters := set(row) - tiles.keys():
            column = min(map(row.index, unknown_letters))
            raise BadInput(
                f"map row {number}, column {column + 1}: "
                f"unknown letter {quote_value(row[column])}. "
                f"Use one of {' '.join(tiles)}, or define it under [tiles]."
            )
    return tuple(rows)


def _map_cells(grid: Grid, by_letter: Mapping[str, Any]) -> Any:
    """Return the value in `by_letter` of each cell's letter, indexed by state."""
    table = np.array([by_letter.get(chr(code), by_letter["."]) for code in range(128)])
    return table[np.frombuffer("".join(grid.rows).encode(), np.uint8)]


def _find_destinations(grid: Grid) -> dict[str, IntArray]:
    """Return the destination states of each letter on the map that has `sends_to`."""
    letters = np.array(list("".join(grid.rows)))
    destinations: dict[str, IntArray] = {}
    for letter in sorted(set("".join(grid.rows))):
        if destination := grid.tiles[letter].sends_to:
            destination = destination if destination in grid.tiles else destination.upper()
            destinations[letter] = np.flatnonzero(letters == destination)
            if not len(destinations[letter]) or not grid.tiles[destination].is_walkable:
                raise BadInput(
                    f"[tiles.{letter}]: sends_to = {quote_value(destination)} must be a letter "
                    "on the map that the agent can stand on"
                )
    return destinations


def _list_perturbations(fields: FieldReader) -> list[Perturbation]:
    slip = fields.get_number("slip", 0, 0, 1)
    turns = [(1 - slip, 0, ""), (slip / 2, -1, "slipped"), (slip / 2, 1, "slipped")]
    gusts = (0, -1, 1) if fields.get_flag("gusts") else (0,)
    return [
        Perturbation(probability / len(gusts), turn, gust, label or ("gust" if gust else ""))
        for probability, turn, label in turns
        for gust in gusts
        if probability > 0
    ]


def _compute_next_states(
    grid: Grid, move: Move, perturbation: Perturbation, is_wall: BoolArray
) -> IntArray:
    """Return each state's successor: `move` plus wind, clamped once, and blocked by a wall."""
    _, turn, gust, _ = perturbation
    row_delta, column_delta = (turn * move[1], -turn * move[0]) if turn else move
    states = np.arange(grid.height * grid.width)
    rows, columns = np.divmod(states, grid.width)
    wind = np.array(grid.wind or (0,) * grid.width)[columns]
    rows = np.clip(rows + row_delta - wind - gust * (wind != 0), 0, grid.height - 1)
    next_states = rows * grid.width + np.clip(columns + column_delta, 0, grid.width - 1)
    return np.where(is_wall[next_states], states, next_states)


def _build_outcomes(grid: Grid, fields: FieldReader) -> tuple[Outcomes, tuple[str, ...]]:
    """Return the outcomes and their labels. Each perturbation has one slot per destination."""
    step_reward = fields.get_number("step_reward", 0)
    bump_reward = fields.get_number("bump_reward", step_reward)
    is_wall, is_terminal, acts_on_leaving, is_walkable, noise, tile_reward = (
        _map_cells(grid, {letter: getattr(tile, name) for letter, tile in grid.tiles.items()})
        for name in ("wall", "ends", "acts_on_leaving", "is_walkable", "noise", "reward")
    )
    tile_reward = tile_reward.astype(float)  # None becomes nan
    letters = _map_cells(grid, {letter: ord(letter) for letter in grid.tiles})
    destinations, perturbations = _find_destinations(grid), _list_perturbations(fields)
    slot_count = max(map(len, destinations.values()), default=1)
    states = np.arange(len(is_wall))
    table = allocate_outcomes(len(states), len(grid.moves), len(perturbations) * slot_count)

    for action, name in enumerate(grid.actions):
        for index, perturbation in enumerate(perturbations):
            next_states = _compute_next_states(grid, COMPASS[name], perturbation, is_wall)
            next_states = np.where(acts_on_leaving, states, next_states)
            is_triggered = acts_on_leaving | ~acts_on_leaving[next_states]  # that state's tile
            reward = np.where((next_states == states) & ~acts_on_leaving, bump_reward, step_reward)
            has_tile_reward = is_triggered & ~np.isnan(tile_reward[next_states])
            reward = np.where(has_tile_reward, tile_reward[next_states], reward)
            slots = np.s_[:, action, index * slot_count : (index + 1) * slot_count]
            table.next_state[slots] = next_states[:, None]
            table.reward[slots] = reward[:, None]
            table.noise[slots] = (is_triggered * noise[next_states])[:, None]
            table.terminated[slots] = (is_triggered & is_terminal[next_states])[:, None]
            table.probability[slots][:, 0] = perturbation.probability
            for letter, targets in destinations.items():
                is_sent, count = is_triggered & (letters[next_states] == ord(letter)), len(targets)
                table.next_state[slots][is_sent, :count] = targets
                table.probability[slots][is_sent, :count] = perturbation.probability / count
    table.probability[~is_walkable] = 0
    is_exit = _map_cells(grid, {letter: tile.is_exit for letter, tile in grid.tiles.items()})
    table.probability[is_exit] = 0
    table.probability[is_exit & is_walkable, 0, 0] = 1  # an exit never slips
    return table, tuple(each.label for each in perturbations for _ in range(slot_count))
