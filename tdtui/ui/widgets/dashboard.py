"""The play screen's panes."""

from collections.abc import Callable, Sequence
from typing import Any

from textual.containers import Container
from textual.geometry import Region

from tdtui.core.explanation import DetailList, Explanation
from tdtui.core.pseudocode import CodeLine
from tdtui.engine.estimates import compute_estimates
from tdtui.environments.feature_space import FeatureSpace
from tdtui.rendering.arithmetic import UpdateView, draw_update, measure_update_height
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.controls import draw_controls
from tdtui.rendering.details import TextView, draw_details, draw_text_pane
from tdtui.rendering.inspector import draw_inspector
from tdtui.rendering.pseudocode import CodeView, Listing, align_listings, draw_pseudocode
from tdtui.rendering.sparkline import draw_sparkline
from tdtui.rendering.table import draw_table
from tdtui.rendering.world import WorldView, draw_world
from tdtui.ui.base_app import get_app
from tdtui.ui.panes import Pane
from tdtui.ui.session import Session
from tdtui.ui.view_models.graphs import GraphKind, create_graph, get_graph_kind
from tdtui.ui.view_models.status import create_controls
from tdtui.ui.view_models.tables import create_inspector, create_table_views
from tdtui.ui.view_models.updates import create_update_views
from tdtui.ui.view_models.world import create_world_view
from tdtui.ui.widgets.canvas_widget import CanvasWidget
from tdtui.ui.widgets.pane_layout import LayoutRequest, arrange_panes, measure_updates
lazy from tdtui.rendering.text_world import measure_text_world
lazy from tdtui.ui.view_models.feature_world import create_feature_world

REPAINT_BYTES_PER_CELL = 5
HIDDEN_CODE = (CodeLine("", "Hidden until you answer."),)
DRAW_FUNCTIONS: dict[Pane, Callable[[Canvas, Any], object]] = {
    Pane.WORLD: draw_world,
    Pane.CODE: draw_pseudocode,
    Pane.CONTROLS: draw_controls,
    Pane.ABOUT: draw_text_pane,
    Pane.TABLE: draw_table,
    Pane.DETAILS: draw_details,
    Pane.UPDATE: draw_update,
    Pane.GRAPH: draw_sparkline,
    Pane.INSPECTOR: draw_inspector,
}


class PaneWidget(CanvasWidget[Any], can_focus=True):
    DEFAULT_CSS = "PaneWidget { position: absolute; }"

    def __init__(self, pane: Pane) -> None:
        super().__init__(DRAW_FUNCTIONS[pane])
        self.pane, self._assigned_region = pane, Region()

    def move_to(self, region: Region) -> int:
        """An empty `region` hides it. Return about how many bytes the repaint takes."""
        if region == self._assigned_region:
            return 0
        self._assigned_region, self.display = region, bool(region.area)
        self.styles.offset = region.offset
        self.styles.width, self.styles.height = region.size
        return REPAINT_BYTES_PER_CELL * region.area

    def on_focus(self) -> None:
        self._repaint_canvas()

    def on_blur(self) -> None:
        self._repaint_canvas()


class Dashboard(Container):
    """It mounts each pane when an arrangement first needs it."""

    def __init__(self) -> None:
        super().__init__()
        self._widgets: dict[tuple[Pane, int], PaneWidget] = {}
        self.visible_graphs: list[GraphKind] = []

    def focus_pane(self, pane: Pane) -> None:
        if (widget := self._widgets.get((pane, 0))) and widget.display and not widget.has_focus:
            self.screen.set_focus(widget, scroll_visible=False)

    def show_session(self, session: Session, explanations: list[Explanation], height: int) -> int:
        """Return about how many bytes the repaint takes."""
        run, uses_book_sign = session.run, get_app(self).preferences.td_sign == "book"
        learners, explanation = run.group.learners, explanations[0]
        estimates = [compute_estimates(learner) for learner in learners]
        about = session.challenge.story if session.challenge else run.level.about
        updates = create_update_views(session, explanations, uses_book_sign)
        # A twin that is fed the first learner's moves shows the loop that makes them.
        listings = tuple(
            Listing(each.algorithm.title, each.algorithm.get_pseudocode(run.learner.agent), last)
            for each, last in zip(learners, explanations, strict=True)
        )
        if (question := session.open_question) and question.kind in ("order", "faulty-line"):
            listings = tuple(each._replace(lines=HIDDEN_CODE) for each in listings)
        feature_world = None  # its text decides the size of its pane
        if isinstance(space := run.level.layout, FeatureSpace):
            feature_world = create_feature_world(session, space, explanation)
        request = self._create_request(session, height, updates, listings, about, feature_world)
        arrangement = arrange_panes(request)
        graph_regions = arrangement.get(Pane.GRAPH, [])
        self.visible_graphs = [get_graph_kind(session, i) for i in range(len(graph_regions))]
        details_title = run.learner.algorithm.get_details_title(run.learner.agent)
        factories: dict[Pane, Callable[[], Sequence[object]]] = {
            Pane.WORLD: lambda: [
                feature_world or create_world_view(session, explanation, estimates)
            ],
            Pane.CODE: lambda: [
                CodeView(
                    listings,
                    session.lines.partial_step is not None,
                    *(each.size for each in arrangement.get(Pane.UPDATE, [])[:1]),
                )
            ],
            Pane.CONTROLS: lambda: [create_controls(session)],
            Pane.ABOUT: lambda: [TextView("Watch for", about)],
            Pane.TABLE: lambda: create_table_views(session, estimates, explanations),
            Pane.DETAILS: lambda: [explanation.details or DetailList(details_title)],
            Pane.UPDATE: lambda: updates,
            Pane.GRAPH: lambda: [
                create_graph(session, kind, explanation, region.width - 2, uses_book_sign)
                for kind, region in zip(self.visible_graphs, graph_regions, strict=True)
            ],
            Pane.INSPECTOR: lambda: [create_inspector(session, estimates[0], session.cursor or 0)],
        }
        for (pane, index), widget in self._widgets.items():
            if index >= len(arrangement.get(pane, ())):
                widget.move_to(Region())
        return sum(
            self._show_pane(pane, index, region, model)
            for pane, regions in arrangement.items()
            for index, (region, model) in enumerate(zip(regions, factories[pane](), strict=True))
        )

    def _show_pane(self, pane: Pane, index: int, region: Region, model: object) -> int:
        if is_new := (pane, index) not in self._widgets:
            self._widgets[pane, index] = PaneWidget(pane)
        byte_count = (widget := self._widgets[pane, index]).move_to(region)
        if is_new:
            self.mount(widget)
        return byte_count + widget.set_model(model)

    def _create_request(
        self,
        session: Session,
        height: int,
        updates: Sequence[UpdateView],
        listings: Sequence[Listing],
        about: str,
        feature_world: WorldView | None,
    ) -> LayoutRequest:
        run, width, learners = session.run, self.app.size.width, session.run.group.learners
        # The usual height allows for an expectation's sum, so it is the same from step to step.
        has_sum = any(
            e.rule.bootstrap == "expectation" and not e.settings.sampled for e in learners
        )
        sum_rows = -(-run.level.shape[1] // (2 if width < 140 else 3)) if has_sum else 0
        usual_height = 6 + min(sum_rows, 4) + (len(learners) > 1)
        update_width = measure_updates(width, len(updates))[0] // min(len(updates), 2)
        canvas = Canvas(update_width, usual_height, get_app(self).canvas_theme)
        return LayoutRequest(
            level=run.level,
            width=width,
            height=height,
            learner_count=len(learners),
            code_height=2 + len(align_listings(listings)),
            min_code_width=min(48, width // len(learners)) if canvas.theme.is_ascii else 39,
            requires_code=session.shows_code,
            has_details=bool(run.learner.algorithm.get_details_title(run.learner.agent))
            and not run.group.twin,
            update_count=len(updates),
            update_height=max(usual_height, *(measure_update_height(canvas, u) for u in updates)),
            requires_graph=bool(session.graph_index),
            has_inspector=session.cursor is not None,
            about_length=len(about),
            text_size=measure_text_world(feature_world.lines) if feature_world else (0, 0),
        )
