"""Flows that change a setting."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.core.agent import Agent
from tdtui.core.algorithm import Algorithm, Group
from tdtui.core.settings import SPECS, format_setting
from tdtui.engine.configuration import read_setting_files
from tdtui.errors import BadInput
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.pseudocode import fit_code_line
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.choice import ChoiceDialog
from tdtui.ui.dialogs.text_input import TextInputDialog
from tdtui.ui.flows.course import COURSE_ALGORITHMS, CourseAlgorithm
from tdtui.ui.session import Session

COURSE_HEADING = "The course's algorithms"

type Choice = Algorithm[Any] | CourseAlgorithm


async def choose_algorithm(app: BaseApp) -> None:
    choices: list[Choice] = []
    headings = {}
    for group in Group:
        if members := [each for each in ALGORITHMS.values() if each.group == group]:
            headings[len(choices)] = group.value
            choices += members
    index = choices.index(app.session.run.learner.algorithm)
    headings[len(choices)] = COURSE_HEADING
    await _open_choice(app, "Algorithms", [*choices, *COURSE_ALGORITHMS], index, headings)


async def choose_course_algorithm(app: BaseApp) -> None:
    await _open_choice(app, COURSE_HEADING, COURSE_ALGORITHMS, 0, {})


async def _open_choice(
    app: BaseApp, title: str, choices: Sequence[Choice], index: int, headings: Mapping[int, str]
) -> None:
    options = [(choice.title, choice) for choice in choices]
    draw_preview = partial(_draw_choice, app.session.run.learner.agent)
    choice = await app.show_dialog(ChoiceDialog(title, options, draw_preview, index, headings))
    if isinstance(choice, CourseAlgorithm):
        app.open_session(choice.create_session())
    elif choice:
        app.open_session(app.session.set_setting("algo", choice.name))


def _draw_choice(agent: Agent, canvas: Canvas, choice: Choice) -> None:
    code = choice.get_pseudocode(agent)
    if isinstance(choice, CourseAlgorithm):
        footer = f"Starts a new run on {choice.level_name}."
    else:
        footer = f"--algo {choice.name}"
    canvas.draw_text(0, 0, choice.title, "accent", bold=True)
    top = canvas.draw_paragraph(1, choice.summary) + 1
    for y, line in enumerate(code, top):
        canvas.draw_text(0, y, fit_code_line(canvas, line, canvas.width), "target")
    canvas.draw_paragraph(top + len(code) + 1, footer, "muted")


async def edit_selected_setting(app: BaseApp) -> None:
    session, name = app.session, app.session.selected_setting
    if name == "algo":
        await choose_algorithm(app)
        return
    if name not in SPECS:
        raise BadInput("Change the speed with + and -.")

    def apply_text(text: str) -> Session:
        return session.set_setting(name, read_setting_files(session.run.level, {name: text})[name])

    spec = SPECS[name]
    prompt = f"{spec.help} Now {format_setting(session.get_setting(name))}."
    if spec.is_policy:
        prompt += " Type a name or a policy file's path."
    if changed := await app.show_dialog(TextInputDialog(spec.label, prompt, apply_text)):
        app.open_session(changed)
