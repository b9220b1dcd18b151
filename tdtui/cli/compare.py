"""`tdtui compare LEVEL`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tdtui.cli import options
from tdtui.cli.compare_report import (
    describe_shared_settings,
    print_comparison,
    serialize_result,
    write_curves,
)
from tdtui.cli.completion import LEVEL
from tdtui.cli.json_output import print_json
from tdtui.cli.output import Printer, show_progress
from tdtui.cli.sweeps import create_level_loader, parse_sweeps
from tdtui.core.settings import SPECS
from tdtui.engine.configuration import read_setting_files
from tdtui.environments.level import Level
from tdtui.errors import BadInput, create_unknown_name_error
from tdtui.experiments.comparison import (
    DEFAULT_JOBS,
    METRICS,
    Entry,
    Result,
    compare_entries,
    list_metrics,
)
from tdtui.experiments.curves import create_plot, find_references
from tdtui.experiments.experiment import Experiment, Sweeps
from tdtui.experiments.presets import PRESETS, TD_ALGORITHMS
from tdtui.experiments.results import DEFAULT_MOVES, TOTAL_REWARD
from tdtui.fields import validate_integer
lazy from tdtui.cli.figure import write_figure

MAX_JOBS = 256


@click.command("compare")
@click.argument("level_name", type=LEVEL, metavar="[LEVEL]", required=False)
@options.add_algos_option("An algorithm; give it once for each.")
@click.option("--seeds", type=int, metavar="N", help="Runs of each, counted from --seed. [100]")
@click.option("--episodes", type=int, metavar="N", help="Episodes of each run. [500]")
@click.option(
    "--moves", type=int, metavar="N", help=f"Moves of each run, for total-reward. [{DEFAULT_MOVES}]"
)
@click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="NAME=A,B,C",
    help="Try each value of a setting, or of a level's option such as slip.",
)
@click.option("--across", is_flag=True, help="Plot the mean against the first sweep's value.")
@click.option("--metric", type=click.Choice(list(METRICS)), help="What to plot.")
@click.option("--preset", metavar="NAME", help=f"One of the book's: {', '.join(PRESETS)}.")
@click.option("--full", is_flag=True, help="Run the preset at the book's own size.")
@click.option(
    "--csv", "csv_path", type=options.FILE, metavar="F.csv", help="Write the curves here."
)
@click.option(
    "--plot",
    "plot_path",
    type=options.FILE,
    metavar="F.png",
    help="Write a figure: .png, .svg or .pdf.",
)
@click.option(
    "--jobs", type=int, default=DEFAULT_JOBS, metavar="N", help=f"Cores to use. [{DEFAULT_JOBS}]"
)
@options.env_option
@options.json_option
@options.ascii_option
@options.add_setting_options(excluded=["algo", "twin", "twin_experience", "passes"])
def command(
    level_name: str | None, algos: tuple[str, ...], seeds: int | None, episodes: int | None,
    sweeps: tuple[str, ...], across: bool, metric: str | None, preset: str | None, full: bool,
    csv_path: Path | None, plot_path: Path | None, jobs: int, env_args: tuple[str, ...],
    moves: int | None, as_json: bool, ascii_only: bool, **flags: Any,
) -> None:  # fmt: skip
    """Learning curves: means over many seeds."""
    experiment = _select_experiment(level_name, preset, full)
    swept_values = _merge_sweeps(experiment, parse_sweeps(sweeps))
    load_variant = create_level_loader(level_name or experiment.level, experiment, env_args)
    # An environment may require the option that is swept.
    level = load_variant({name: v[0] for name, v in swept_values.items() if name not in SPECS})
    overrides = options.collect_overrides(flags)
    experiment = replace(
        _resize_experiment(experiment, seeds, episodes),
        title=experiment.title or level.title,
        algos=algos or experiment.algos,
        settings={**experiment.settings, **read_setting_files(level, overrides)},
        sweeps=swept_values,
        moves=experiment.moves if moves is None else moves,
        across=across or experiment.across,
    )
    _validate_across(experiment)
    _validate_outputs(csv_path, plot_path)
    entries = experiment.create_entries(level, load_variant)
    metric = metric or experiment.metric or list_metrics(level)[0]
    _warn_of_unused_settings(experiment, entries, overrides)
    unused_flag, length = ("--episodes", episodes) if metric == TOTAL_REWARD else ("--moves", moves)
    if length is not None:
        options.print_warning(f"{unused_flag}: no effect with --metric {metric}")
    options.print_warning(level.warning)
    results = _run_comparison(level, entries, metric, validate_integer("jobs", jobs, 1, MAX_JOBS))
    references = find_references(level, entries) if metric == "return" else {}
    plot = create_plot(results, metric, references, experiment.x_setting)
    if csv_path:
        write_curves(csv_path, plot, has_spread=not experiment.across)
    if plot_path:
        write_figure(plot_path, plot, experiment.title, describe_shared_settings(results))
    if as_json:
        items = [serialize_result(result, level, metric) for result in results]
        print_json({"level": level.name, "reference": plot.references, "results": items})
    else:
        print_comparison(Printer(ascii_only), experiment, results, plot, metric)


def _select_experiment(level_name: str | None, preset: str | None, full: bool) -> Experiment:
    if preset is None:
        if level_name is None:
            raise BadInput("LEVEL or --preset is required")
        if full:
            raise BadInput("--full requires --preset")
        return Experiment(level_name, "", TD_ALGORITHMS)
    if (experiment := PRESETS.get(preset.lower())) is None:
        raise create_unknown_name_error("preset", preset, PRESETS)
    if level_name and (experiment.level_options or experiment.start_state):
        raise BadInput(f"--preset {preset} defines its own level, so it takes no LEVEL")
    return replace(experiment, sizes=experiment.full_sizes) if full else experiment


def _resize_experiment(
    experiment: Experiment, seeds: int | None, episodes: int | None
) -> Experiment:
    def override_size(size: tuple[int, int]) -> tuple[int, int]:
        return size[0] if seeds is None else seeds, size[1] if episodes is None else episodes

    sizes = {series: override_size(size) for series, size in experiment.sizes.items()}
    if episodes is not None and len(sizes) > 1:  # the series differ only in length
        sizes = {}
    seed_count, episode_count = override_size((experiment.seeds, experiment.episodes))
    return replace(experiment, seeds=seed_count, episodes=episode_count, sizes=sizes)


def _merge_sweeps(experiment: Experiment, sweeps: Sweeps) -> Sweeps:
    """New values for some of a preset's sweeps leave its others. Any other sweep replaces all."""
    return {**experiment.sweeps, **sweeps} if sweeps.keys() <= experiment.sweeps.keys() else sweeps


def _validate_across(experiment: Experiment) -> None:
    sweeps = list(experiment.sweeps.values())
    if experiment.across and not (sweeps and all(isinstance(v, int | float) for v in sweeps[0])):
        raise BadInput("--across needs a --sweep, and the first one must be over numbers")


def _validate_outputs(csv_path: Path | None, plot_path: Path | None) -> None:
    options.require_writable(csv_path)
    options.require_writable(plot_path)
    if plot_path and plot_path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInput(f"{plot_path}: a figure's name must end in .png, .svg or .pdf")


def _warn_of_unused_settings(
    experiment: Experiment, entries: list[Entry], overrides: dict[str, Any]
) -> None:
    names = [n for n in (*overrides, *experiment.sweeps) if n in SPECS and n != "max_steps"]
    settings = [entry.settings for entry in entries]
    options.print_warning(options.describe_unused_settings(names, settings))
    if swept := [options.format_flag(name) for name in overrides if name in experiment.sweeps]:
        options.print_warning(f"{', '.join(swept)}: no effect, because a sweep sets the value")


def _run_comparison(level: Level, entries: list[Entry], metric: str, jobs: int) -> list[Result]:
    results: list[Result] = []
    episode_count = sum(entry.seeds * entry.episodes for entry in entries)
    with show_progress("Comparing", episode_count) as set_progress:
        for results in compare_entries(level, entries, metric, jobs):
            set_progress(sum(result.seeds * result.entry.episodes for result in results))
    for result in results:
        if result.diverged_count:
            options.print_warning(
                f"{result.entry.label}: {result.diverged_count} seeds diverged, "
                "and count as their last episode"
            )
    return results
