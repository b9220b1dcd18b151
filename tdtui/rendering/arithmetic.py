"""The Update pane: the last step's formula, with its numbers put in."""

from collections.abc import Sequence
from typing import NamedTuple

from tdtui.core.explanation import Explanation, Line
from tdtui.core.precision import Precision, iter_precisions
from tdtui.rendering.canvas import Canvas

type Spans = Sequence[tuple[str, str]]  # text and ink


class UpdateView(NamedTuple):
    explanation: Explanation
    uses_book_sign: bool
    name: str = ""  # of the algorithm, where there are two


class Layout(NamedTuple):
    """An update's lines, broken into rows."""

    precision: Precision
    indent: int
    result_width: int
    lines: list[tuple[Line, list[Spans]]]

    @property
    def row_count(self) -> int:
        return sum(len(rows) for _, rows in self.lines)


def _measure_spans(canvas: Canvas, spans: Spans) -> int:
    return canvas.measure_text("".join(text for text, _ in spans))


def _wrap_line(canvas: Canvas, line: Line, precision: Precision, width: int) -> list[Spans]:
    """The formula and the working if both fit in `width`; otherwise the working, wrapped."""
    if not line.label:
        return [[(text, "text")] for text in canvas.wrap_text(line.formula)]
    if len(line.expression) < 2:
        return [[(canvas.truncate_text(line.formula, width), "text")]]
    expression: Spans = precision.format_expression(line.expression)
    compact = [(text.replace(" ", ""), foreground) for text, foreground in expression]
    formula = [(line.formula, "text"), (" = ", "muted")] if line.formula else []
    # The TD error's formula shows the sign convention, so spaces are dropped before it is.
    signed = [[*formula, *compact]] if line.value and line.value.role == "error" else []
    for spans in ([*formula, *expression], *signed, expression, compact):
        if _measure_spans(canvas, spans) <= width:
            return [spans]
    addends: list[list[tuple[str, str]]] = [[]]
    for span in expression:
        if span[0] in (" + ", " - "):
            addends.append([])
        addends[-1].append(span)
    rows: list[Spans] = [addends[0]]
    for addend in addends[1:]:
        if _measure_spans(canvas, joined := [*rows[-1], *addend]) <= width:
            rows[-1] = joined
        else:
            rows.append([(addend[0][0].lstrip(), "muted"), *addend[1:]])
    return rows


def _compute_layout(canvas: Canvas, lines: Sequence[Line], uses_book_sign: bool) -> Layout:
    """At the first precision that fits `canvas`; if none does, the one with the least overflow."""
    lines = [line.book_variant if uses_book_sign and line.book_variant else line for line in lines]
    indent = max((canvas.measure_text(line.label) for line in lines), default=0) + 1
    candidates = []
    for precision in iter_precisions(lines, 6 if canvas.width >= 66 else 4):
        results = (precision.format_result(line.value) for line in lines if line.value)
        result_width = max(map(len, results), default=0) + 2
        wrapped, is_clipped = [], False
        for line in lines:
            width = canvas.width - indent - (result_width + 1 if line.value else 0)
            wrapped.append((line, rows := _wrap_line(canvas, line, precision, width)))
            if line.expression:
                is_clipped |= any(_measure_spans(canvas, row) > width for row in rows)
        layout = Layout(precision, indent, result_width, wrapped)
        if not is_clipped and layout.row_count <= canvas.height:
            return layout
        candidates.append(((is_clipped, layout.row_count), layout))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _draw_layout(canvas: Canvas, layout: Layout) -> None:
    y = 0
    for line, rows in layout.lines:
        canvas.draw_text(0, y, line.label, line.value.role if line.value else "muted")
        end = canvas.width - (layout.result_width + 1 if line.value else 0)
        for row in rows:
            x = layout.indent if line.label else 0
            for text, foreground in row:
                if x + canvas.measure_text(text) > end:  # part of a number would read as another
                    canvas.draw_text(min(x, end), y, "…", "muted")
                    break
                x = canvas.draw_text(x, y, text, foreground)
            y += 1
        if line.value:
            text = layout.precision.format_result(line.value)
            canvas.draw_text(end + 1, y - 1, "=", "muted")
            canvas.draw_text(canvas.width - len(text), y - 1, text, line.value.role, bold=True)


def draw_lines(canvas: Canvas, lines: Sequence[Line], uses_book_sign: bool = False) -> int:
    """Returns the number of rows used."""
    _draw_layout(canvas, layout := _compute_layout(canvas, lines, uses_book_sign))
    return layout.row_count


def _get_interior(canvas: Canvas) -> Canvas:
    interior = canvas.crop_to(1, 1, canvas.width - 2, canvas.height - 2)
    return interior.add_padding() if interior.width > 56 else interior


def measure_update_height(canvas: Canvas, view: UpdateView) -> int:
    """The height that `draw_update` needs at the width of `canvas`, frame included."""
    return (
        _compute_layout(
            _get_interior(canvas), view.explanation.all_lines, view.uses_book_sign
        ).row_count
        + 2
    )


def compute_update_precision(canvas: Canvas, view: UpdateView) -> Precision:
    """Return the precision at which `draw_update` writes numbers on `canvas`."""
    lines = view.explanation.all_lines
    return _compute_layout(_get_interior(canvas), lines, view.uses_book_sign).precision


def _fit_title(canvas: Canvas, explanation: Explanation, name: str) -> str:
    """Where it is too long, drop why a' was chosen, then the name, and then a'."""
    title, subtitle = explanation.title, explanation.subtitle
    if not title + subtitle:
        return name or "Update"
    full, short = title + subtitle, title + subtitle.partition(" (")[0]
    titles = (
        [f"{name}: {full}", f"{name}: {short}", short, f"{name}: {title}"]
        if name
        else [f"Update: {full}", full, short]
    )
    return canvas.select_fitting(titles, canvas.width - 4) or title


def draw_update(canvas: Canvas, view: UpdateView) -> None:
    explanation, uses_book_sign, name = view
    interior = _get_interior(canvas)
    layout = _compute_layout(interior, explanation.all_lines, uses_book_sign)
    notes = [layout.precision.format_note(note) for note in explanation.notes]
    if layout.row_count > interior.height > 1:  # the result stays in sight
        *shown, result = layout.lines
        while shown and sum(len(rows) for _, rows in (*shown, result)) >= interior.height:
            shown.pop()
        omitted = [(f"and {len(layout.lines) - len(shown) - 1} more terms", "text")]
        layout = layout._replace(lines=[*shown, (Line(""), [omitted]), result])
    title, y = _fit_title(canvas, explanation, name), layout.row_count
    canvas.draw_frame(
        title, notes.pop(0) if notes and y >= interior.height else "", caption_color="text"
    )
    _draw_layout(interior, layout)
    y += interior.height - y > len(notes) + 1
    for note in notes:
        if y + len(interior.wrap_text(note)) > interior.height:
            note = interior.truncate_text(note, interior.width)
        y = interior.draw_paragraph(y, note, "muted")
