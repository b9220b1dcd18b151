"""The compare screen: mean learning curves that follow the controls."""

from dataclasses import dataclass, replace
from typing import Any

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.core.settings import SPECS, parse_settings
from tdtui.engine.configuration import list_used_settings
from tdtui.engine.run import Run
from tdtui.errors import BadInput
from tdtui.experiments.comparison import Result, list_metrics
from tdtui.experiments.presets import PRESETS
from tdtui.experiments.results import TOTAL_REWARD
from tdtui.rendering.bars import Bar
from tdtui.rendering.controls import ControlsView, SettingControl, draw_controls
from tdtui.ui.base_app import BaseApp
from tdtui.ui.comparison import Comparison, create_initial_experiment
from tdtui.ui.controls import create_control, get_neighbor, iter_setting_values
from tdtui.ui.dialogs.choice import ChoiceDialog
from tdtui.ui.dialogs.text_input import TextInputDialog
from tdtui.ui.session import Session
from tdtui.ui.tool_screens.compare_view import ComparisonModel, draw_comparison
from tdtui.ui.tool_screens.tool import ToolScreen
from tdtui.ui.widgets.canvas_widget import CanvasWidget
from tdtui.ui.widgets.footer import KeyFooter

SIZE_CHOICES = {
    "seeds": (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000),
    "episodes": (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 20_000),
    "moves": (1000, 2000, 3000, 6000, 10_000, 30_000, 100_000),
}
FIRST_SETTINGS = ("alpha", "epsilon", "gamma")
COMPILING_MESSAGE = "Compiling the algorithms. The first time takes a few seconds."


class CompareScreen(ToolScreen):
    BINDINGS = [
        Binding("right", "select_next(1)", "select", key_display="←→", priority=True),
        Binding("tab", "select_next(1)", show=False, priority=True),
        Binding("left,shift+tab", "select_next(-1)", show=False, priority=True),
        Binding("up", "adjust_setting(1)", "change", key_display="↑↓", priority=True),
        Binding("],+", "adjust_setting(1)", show=False, priority=True),
        Binding("down,[,-", "adjust_setting(-1)", show=False, priority=True),
        Binding("a", "toggle_algorithm", "algorithms", priority=True),
        Binding("g", "next_metric", "graph", priority=True),
        Binding("b", "choose_preset", "book", priority=True),
        Binding("o", "open_seed", "open a seed", priority=True),
        Binding("escape", "close", "back", priority=True),
        Binding("q,c", "close", show=False, priority=True),
    ]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]

    @dataclass
    class Progressed(Message):
        comparison: Comparison
        results: list[Result]
        references: dict[str, float]
        error: str = ""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._comparison = Comparison(run.level, create_initial_experiment(run))
        # The previous comparison's curves stay on screen until the new one has results.
        self.model = ComparisonModel(
            run.level, self._comparison.metric, "", placeholder=COMPILING_MESSAGE
        )
        self._selected, self._progress_text, self._error = "alpha", "", ""
        self._chart = CanvasWidget(draw_comparison, id="chart")
        self._controls = CanvasWidget(draw_controls, id="controls")

    def compose(self) -> ComposeResult:
        yield from (self._title_bar, self._chart, self._controls, self._status_bar)
        yield KeyFooter()

    def on_mount(self) -> None:
        self._start_comparison(self._comparison)

    def on_unmount(self) -> None:
        self._comparison.cancel_event.set()

    def update_widgets(self) -> None:
        title = f"Compare · {self._comparison.experiment.title}"
        self._title_bar.set_model(Bar(title, self._progress_text))
        self._chart.set_model(self.model)
        self._controls.set_model(ControlsView(tuple(self._list_controls()), self._selected))
        message = self.base_app.session.message or self._error
        self._status_bar.set_model(Bar(message, color="error"))
        self._status_bar.display = bool(message)

    def _list_controls(self) -> list[SettingControl]:
        experiment, first_entry = self._comparison.experiment, self._comparison.entries[0]
        sweeps = (experiment.sweeps, *experiment.sweeps_by_algo.values())
        hidden = {"algo", "twin", *(name for each in sweeps for name in each)}
        values = self._get_used_values()
        names = [name for name in SPECS if name in values and name not in hidden]
        names.sort(key=lambda name: name not in FIRST_SETTINGS)
        controls = [create_control(name, values[name]) for name in names]
        length = "moves" if self._comparison.metric == TOTAL_REWARD else "episodes"
        sizes = [SettingControl(n, n, f"{getattr(first_entry, n):,}") for n in ("seeds", length)]
        return [*controls[: len(FIRST_SETTINGS)], *sizes, *controls[len(FIRST_SETTINGS) :]]

    def _get_used_values(self) -> dict[str, Any]:
        """Return each setting's value in the first entry that uses it."""
        return {
            name: entry.settings[name]
            for entry in reversed(self._comparison.entries)
            for name in list_used_settings(entry.settings)
        }

    def _start_comparison(self, comparison: Comparison) -> None:
        if comparison is not self._comparison:
            self._comparison.cancel_event.set()
        self._comparison, self._progress_text, self._error = comparison, "working…", ""
        self._run_comparison(comparison)
        self.show_message("")

    def _revise_experiment(self, **changes: Any) -> None:
        experiment = replace(self._comparison.experiment, **changes)
        self._start_comparison(Comparison(self._comparison.level, experiment))

    @work(thread=True)
    def _run_comparison(self, comparison: Comparison) -> None:
        try:
            for results, references in comparison.iter_progress():
                self.post_message(self.Progressed(comparison, results, references))
        except BadInput as error:
            self.post_message(self.Progressed(comparison, [], {}, str(error)))

    def on_compare_screen_progressed(self, event: Progressed) -> None:
        if (comparison := event.comparison) is not self._comparison:
            return
        seed_count = min((result.seeds for result in event.results), default=0)
        self._progress_text = f"{seed_count:,} of {comparison.entries[0].seeds:,} seeds"
        self._error, x_setting = event.error, comparison.experiment.x_setting
        self.model = ComparisonModel(
            comparison.level, comparison.metric, x_setting, event.results, event.references
        )
        self.update_widgets()

    def action_select_setting(self, name: str) -> None:
        self._selected = name
        self.show_message("")

    def action_select_next(self, direction: int) -> None:
        names = [control.name for control in self._list_controls()]
        self.action_select_setting(get_neighbor(names, self._selected, direction))

    def action_adjust_setting(self, direction: int, name: str = "") -> None:
        names = [control.name for control in self._list_controls()]
        name = self._selected = name or (self._selected if self._selected in names else names[0])
        if name in SIZE_CHOICES:
            sizes = {each: getattr(self._comparison.entries[0], each) for each in SIZE_CHOICES}
            sizes[name] = get_neighbor(SIZE_CHOICES[name], sizes[name], direction)
            self._revise_experiment(sizes={}, **sizes)
        else:
            value = self._get_used_values()[name]
            value = next(iter_setting_values(name, value, direction), value)
            self._revise_experiment(settings={**self._comparison.experiment.settings, name: value})

    def action_next_metric(self) -> None:
        if self._comparison.experiment.level_change:
            self.show_message("The level changes during this run, so it has no other graph.")
            return
        metrics = list_metrics(self._comparison.level)
        self._revise_experiment(metric=get_neighbor(metrics, self._comparison.metric, 1))

    def action_toggle_algorithm(self) -> None:
        self.base_app.run_flow(self._toggle_algorithm)

    async def _toggle_algorithm(self, app: BaseApp) -> None:
        current = self._comparison.experiment.algos
        options = [
            (f"{'✓' if name in current else ' '} {algorithm.title}", name)
            for name, algorithm in ALGORITHMS.items()
        ]
        if toggled := await app.show_dialog(ChoiceDialog("Add or remove an algorithm", options)):
            algos = [name for name in ALGORITHMS if name in {*current} ^ {toggled}]
            self._revise_experiment(algos=algos or current)

    def action_choose_preset(self) -> None:
        self.base_app.run_flow(self._choose_preset)

    async def _choose_preset(self, app: BaseApp) -> None:
        options = [(preset.title, preset) for preset in PRESETS.values()]
        if preset := await app.show_dialog(ChoiceDialog("The book's experiments", options)):
            self._start_comparison(Comparison(preset.load_level(), preset))

    def action_open_seed(self) -> None:
        if state := self._comparison.experiment.start_state:  # a saved run could not rebuild it
            self.show_message(f"No seed can be opened: the level itself does not start in {state}.")
            return
        self.base_app.run_flow(self._open_seed)

    async def _open_seed(self, app: BaseApp) -> None:
        options = [(entry.label, entry) for entry in self._comparison.entries]
        if not (entry := await app.show_dialog(ChoiceDialog("Open one seed of", options))):
            return
        level, settings, first = self._comparison.level, entry.settings, entry.settings.seed

        def create_run(text: str) -> Run:
            return Run(level, **settings.to_dict() | parse_settings({"seed": text}))

        prompt = f"Which seed? The curve is the mean of {first} to {first + entry.seeds - 1}."
        dialog = TextInputDialog(entry.label, prompt, create_run, str(first))
        if run := await app.show_dialog(dialog):
            session = Session(run)
            message = "This is that seed's run. f goes forward 100 episodes."
            if entry.level_change:
                message = (
                    f"That seed's run up to move {entry.level_change.move:,}; then edit the map."
                )
            session.show_message(message)
            self.dismiss(session)

    def action_close(self) -> None:
        self.base_app.session.show_message("")
        self.dismiss(None)
