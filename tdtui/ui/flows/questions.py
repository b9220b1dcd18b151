"""The flow that asks a challenge's questions. The run moves only after the student commits."""

from rich.console import RenderableType

from tdtui.engine.executor import Task, run_task
from tdtui.engine.run import Run
from tdtui.errors import add_error_context
from tdtui.rendering.arithmetic import draw_lines
from tdtui.rendering.canvas import Canvas
from tdtui.study.questions.base import Verdict, advance_run, advance_to_step
from tdtui.study.questions.cells import CellsQuestion
from tdtui.study.questions.choice import ChoiceQuestion
from tdtui.study.questions.factory import create_question
from tdtui.study.questions.order import OrderQuestion
from tdtui.study.questions.specs import QuestionSpec
from tdtui.study.questions.update import UpdateQuestion, find_update_question
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.jump import JumpDialog
from tdtui.ui.dialogs.message import MessageDialog
from tdtui.ui.dialogs.questions import CellsDialog, OptionDialog, OrderDialog, QuestionText
from tdtui.ui.dialogs.text_input import TextInputDialog
from tdtui.ui.flows.timeline import MAX_BLOCKING_SECONDS
from tdtui.ui.session import CellSelection, Session

BOTTOM_WIDTH = 80  # of a dialog at the bottom, with its border and padding
MAX_ARITHMETIC_HEIGHT = 10


class QuestionClosed(Exception):
    """The student has pressed escape."""


async def ask_questions(app: BaseApp) -> None:
    session = app.session
    try:
        while spec := session.open_question:
            with add_error_context(f"question {session.answered_count + 1}"):
                await _prepare_run(app, spec)
                await (_ask_update if spec.kind == "update" else _ask_selection)(app, spec)
    except QuestionClosed:
        if session.open_question:
            session.show_message(f"Look around. Press {app.get_key('step')} for the question.")
    finally:
        session.selection = None


def _require_answer[T](value: T | None) -> T:
    if value is None:
        raise QuestionClosed
    return value


def _update_state(session: Session, **changes: int) -> None:
    session.question_state = session.question_state._replace(**changes)


def _get_title(session: Session) -> str:
    count = len(session.challenge.questions) if session.challenge else 0
    return f"Question {session.answered_count + 1} of {count}"


async def _finish_task(app: BaseApp, run: Run, task: Task) -> None:
    """Run `task` on `run`. If it is long, show its progress and let the student cancel it."""
    if not run_task(task, MAX_BLOCKING_SECONDS):
        dialog = JumpDialog(run, task, "Working", "Running")
        if error := await app.show_dialog(dialog):
            raise error
        if dialog.is_canceled:
            raise QuestionClosed
    app.session_changed.publish(app.session)


async def _prepare_run(app: BaseApp, spec: QuestionSpec) -> None:
    """Bring the run to the question's step, from wherever undo or the timeline left it."""
    session, run, state = app.session, app.session.run, app.session.question_state
    session.cursor = None  # the inspector could displace the map
    if run.steps > state.step:
        await _finish_task(app, run, run.timeline.seek_step(state.step, may_compile=False))
    await _finish_task(app, run, advance_to_step(run, state.step))
    if state.advanced_count <= state.answered_count:
        await _finish_task(app, run, advance_run(run, spec.advance))
        count = state.answered_count + 1
        _update_state(session, advanced_count=count, start_step=run.steps, step=run.steps)


async def _show_verdict(
    app: BaseApp, title: str, *paragraphs: RenderableType, action: str = "goes on"
) -> None:
    app.session_changed.publish(app.session)
    key_hint = f"enter {action}, esc looks around"
    dialog = MessageDialog(title, *paragraphs, key_hint=key_hint, at_bottom=True)
    _require_answer(await app.show_dialog(dialog))


def _draw_arithmetic(app: BaseApp) -> Canvas:
    """Draw the last update's lines, because the verdict covers the Update pane."""
    width = max(min(app.size.width, BOTTOM_WIDTH) - 4, 1)
    canvas = Canvas(width, MAX_ARITHMETIC_HEIGHT, app.canvas_theme)
    lines = app.session.run.explain_step()[0].all_lines
    row_count = draw_lines(canvas, lines, app.preferences.td_sign == "book")
    return canvas.crop_to(0, 0, width, row_count)


async def _ask_update(app: BaseApp, spec: QuestionSpec) -> None:
    session, run, state = app.session, app.session.run, app.session.question_state
    if not (question := find_update_question(run)):  # the updates have run out, so they repeat
        await _finish_task(app, run, run.timeline.seek_step(state.start_step, may_compile=False))
        repeated = create_question(spec, run)
        assert isinstance(repeated, UpdateQuestion)
        question = repeated
    _update_state(session, step=question.step)
    await _finish_task(app, run, advance_to_step(run, question.step))
    title, prediction = _get_title(session), question.prediction
    if spec.count > 1:
        title += f": update {state.update_count + 1} of {spec.count}"
    prompt = "\n".join(filter(None, (spec.prompt, *prediction.lines, prediction.prompt)))
    dialog = TextInputDialog(
        title,
        prompt,
        question.check_answer,
        key_hint="enter answers, esc looks around",
        at_bottom=True,
    )
    verdict = _require_answer(await app.show_dialog(dialog))
    run.step()
    _update_state(session, step=run.steps)
    if not verdict.is_correct:
        _update_state(session, mistake_count=state.mistake_count + 1)
        await _show_verdict(
            app,
            "× Not quite",
            verdict.feedback,
            _draw_arithmetic(app),
            action="tries another update",
        )
    elif state.update_count + 1 < spec.count:
        _update_state(session, update_count=state.update_count + 1)
        await _show_verdict(app, "✓ Right", verdict.feedback)
    else:
        _update_state(session, update_count=0, answered_count=state.answered_count + 1)
        await _show_verdict(app, "✓ Right", verdict.feedback, spec.explanation)


async def _ask_selection(app: BaseApp, spec: QuestionSpec) -> None:
    session, run, outcome = app.session, app.session.run, app.session.run.fork()
    await _finish_task(app, outcome, advance_run(outcome, spec.within))
    question = create_question(spec, run, outcome)
    assert not isinstance(question, UpdateQuestion)
    lines = () if isinstance(question, OrderQuestion) else question.lines
    text = QuestionText(_get_title(session), spec.prompt, lines)
    rejected: list[int] = []
    while not (verdict := await _read_selection(app, question, text, rejected)).is_correct:
        _update_state(session, mistake_count=session.mistake_count + 1)
        app.session_changed.publish(session)
        text = text._replace(diagnosis=verdict.feedback)
    session.selection = None
    await _finish_task(app, run, advance_to_step(run, outcome.steps))
    _update_state(session, answered_count=session.answered_count + 1, step=run.steps)
    await _show_verdict(app, "✓ Right", verdict.feedback, spec.explanation)


async def _read_selection(
    app: BaseApp,
    question: CellsQuestion | ChoiceQuestion | OrderQuestion,
    text: QuestionText,
    rejected: list[int],
) -> Verdict:
    """Appends a chosen option's index to `rejected`."""
    session = app.session
    if isinstance(question, OrderQuestion):
        dialog = OrderDialog(text, question)
        return question.check_answer(_require_answer(await app.show_dialog(dialog)))
    if isinstance(question, CellsQuestion):
        session.selection = session.selection or CellSelection(session.run.learner.position)
        app.session_changed.publish(session)
        return question.check_answer(_require_answer(await app.show_dialog(CellsDialog(text))))
    index = _require_answer(await app.show_dialog(OptionDialog(text, question.labels, rejected)))
    rejected.append(index)
    return question.check_answer(index)
