"""`tdtui precompile`"""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import product

import click

from tdtui.algorithms.registry import ALGORITHMS, get_algorithm
from tdtui.cli import options
from tdtui.cli.output import show_progress
from tdtui.engine import compilation
from tdtui.engine.run import Run
from tdtui.environments.levels import list_builtin_levels, load_level
from tdtui.errors import BadInput
from tdtui.jit import cache


@click.command("precompile")
@options.add_algos_option("Compile only this algorithm. May be repeated.")
def command(algos: tuple[str, ...]) -> None:
    """Compile into this install, for all who share it."""
    variants = _list_variants([get_algorithm(algo).name for algo in algos] or ALGORITHMS)
    directory = cache.INSTALL_CACHE_DIRECTORY
    directory.mkdir(exist_ok=True)
    options.require_writable(directory / "kernel")
    os.environ["NUMBA_CACHE_DIR"] = str(directory)
    with show_progress("Compiling", len(variants)) as set_progress:
        for count, variant in enumerate(variants, 1):
            compilation.compile_loop(variant)
            if compilation.get_failure(variant):
                raise BadInput(f"{variant.algo} was not compiled")
            set_progress(count)
    click.echo(f"Compiled {len(variants)} loops.")


def _list_variants(algos: Iterable[str]) -> set[compilation.LoopVariant]:
    """The built-in levels have every layout that a level with a model can have."""
    variants = set()
    for level, algo in product(map(load_level, list_builtin_levels()), algos):
        with suppress(BadInput):  # the algorithm does not apply to the level
            variants.add(Run(level, undoable=False, algo=algo).learner.loop_variant)
    return variants
