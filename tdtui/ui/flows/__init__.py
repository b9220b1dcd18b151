"""Sequences of dialogs, by the names that commands use. Each module loads on first use."""

from tdtui.ui.base_app import Flow
lazy from tdtui.ui.flows.campaign import choose_challenge, show_briefing, show_victory
lazy from tdtui.ui.flows.export import choose_export
lazy from tdtui.ui.flows.help import show_help
lazy from tdtui.ui.flows.palette import choose_command
lazy from tdtui.ui.flows.practice import open_practice
lazy from tdtui.ui.flows.questions import ask_questions
lazy from tdtui.ui.flows.scratchpad import edit_scratchpad
lazy from tdtui.ui.flows.sessions import (
    choose_level,
    choose_saved_run,
    feed_transitions,
    rename_run,
)
lazy from tdtui.ui.flows.settings import (
    choose_algorithm,
    choose_course_algorithm,
    edit_selected_setting,
)
lazy from tdtui.ui.flows.study import (
    ask_prediction,
    show_about,
    show_diagnosis,
)
lazy from tdtui.ui.flows.table_edit import edit_cell
lazy from tdtui.ui.flows.timeline import choose_jump, jump_to_wrong_update, undo_step
lazy from tdtui.ui.flows.tools import open_comparison, open_editor

# A lambda defers the lazy import until its flow runs.
FLOWS: dict[str, Flow] = {
    "help": lambda app: show_help(app),
    "palette": lambda app: choose_command(app),
    "levels": lambda app: choose_level(app),
    "runs": lambda app: choose_saved_run(app),
    "name": lambda app: rename_run(app),
    "feed": lambda app: feed_transitions(app),
    "algorithm": lambda app: choose_algorithm(app),
    "course": lambda app: choose_course_algorithm(app),
    "type_value": lambda app: edit_selected_setting(app),
    "type_cell": lambda app: edit_cell(app, app.session.cursor or 0),
    "timeline": lambda app: choose_jump(app),
    "wrong": lambda app: jump_to_wrong_update(app),
    "undo": lambda app: undo_step(app),
    "campaign": lambda app: choose_challenge(app),
    "briefing": lambda app: show_briefing(app),
    "about": lambda app: show_about(app),
    "victory": lambda app: show_victory(app),
    "quiz": lambda app: ask_prediction(app),
    "practice": lambda app: open_practice(app),
    "scratchpad": lambda app: edit_scratchpad(app),
    "questions": lambda app: ask_questions(app),
    "why": lambda app: show_diagnosis(app),
    "export": lambda app: choose_export(app),
    "compare": lambda app: open_comparison(app),
    "editor": lambda app: open_editor(app),
}
