"""Type the values of the cell under the cursor."""

from tdtui.core.explanation import Explanation, create_text_lines
from tdtui.environments.level import Level
from tdtui.errors import BadInput
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.text_input import TextInputDialog
from tdtui.ui.session import Session


def parse_cell_values(text: str, level: Level, state: int) -> dict[int, float]:
    """Parse one value for all actions, a value for each, or an action and a value."""
    actions = range(level.actions_per_state[state])
    names = [level.get_action_name(state, action) for action in actions]
    indexes = {level.layout.get_action_symbol(action, state): action for action in actions}
    indexes |= {name.lower(): action for action, name in enumerate(names)}
    tokens = text.lower().replace("−", "-").replace("=", " ").replace(", ", " ").split()
    try:
        if len(tokens) > 1 and (name := " ".join(tokens[:-1])) in indexes:
            return {indexes[name]: float(tokens[-1])}
        values = [float(token) for token in tokens] * (len(actions) if len(tokens) == 1 else 1)
        return dict(zip(actions, values, strict=True))
    except ValueError:
        raise BadInput(
            f"expected 1 or {len(actions)} numbers, or an action and a number "
            f"such as '{names[0]} -5', got {text!r}"
        ) from None


async def edit_cell(app: BaseApp, state: int) -> None:
    session, run, level = app.session, app.session.run, app.session.run.level
    state_name = level.get_state_name(state)
    if run.learner.rule.learns not in ("q-table", "v-table"):
        raise BadInput(f"{run.learner.algorithm.title} has no Q-table to edit.")
    if not (action_count := level.actions_per_state[state]):
        raise BadInput(f"No action is taken in {state_name}, so its values stay 0.")
    if run.learner.rule.has_v_table:
        await _show_editor(app, _create_v_dialog(session, state))
        return
    names = [level.get_action_name(state, action) for action in range(action_count)]

    def apply_text(text: str) -> bool:
        values = parse_cell_values(text, level, state)
        session.lines.finish_step()
        Q, changes = run.q.copy(), []
        for action, value in values.items():
            changes.append(
                f"Q({state_name}, {names[action]}) = {value:.10g}, was {Q[state, action]:.10g}"
            )
            Q[state, action] = value
        run.set_q(Q)
        session.edit_explanations[run.steps] = Explanation(
            f"You set {state_name}",
            create_text_lines(*changes),
            written_pair=(state, next(iter(values))) if len(values) == 1 else None,
        )
        return True

    prompt = (
        f"Type an action and a value, such as {names[0]} -5; one value for all actions; "
        f"or one each for {', '.join(names[:8])}{', …' * (len(names) > 8)}."
    )
    dialog = TextInputDialog(f"Q-values of {state_name}", prompt, apply_text, at_bottom=True)
    await _show_editor(app, dialog)


def _create_v_dialog(session: Session, state: int) -> TextInputDialog[bool]:
    run, state_name = session.run, session.run.level.get_state_name(state)

    def apply_text(text: str) -> bool:
        try:
            value = float(text.replace("−", "-"))
        except ValueError:
            raise BadInput(f"expected one number, such as -5, got {text!r}") from None
        session.lines.finish_step()
        V = run.v.copy()
        change = f"V({state_name}) = {value:.10g}, was {V[state]:.10g}"
        V[state] = value
        run.set_v(V)
        session.edit_explanations[run.steps] = Explanation(
            f"You set {state_name}", create_text_lines(change), written_pair=(state, 0)
        )
        return True

    return TextInputDialog(f"V of {state_name}", "Type its value.", apply_text, at_bottom=True)


async def _show_editor(app: BaseApp, dialog: TextInputDialog[bool]) -> None:
    app.session.playback.stop()
    if await app.show_dialog(dialog):
        app.session.show_message(f"Value set. {app.get_key('undo')} takes it back.")
