"""What the table pane and the inspector show."""

from collections.abc import Sequence

import numpy as np

from tdtui.arrays import BoolArray, FloatArray
from tdtui.core.agent import PolicyKind
from tdtui.core.explanation import Explanation
from tdtui.core.policies import fill_ucb_bonus
from tdtui.core.rule import Estimates
from tdtui.engine.estimates import derive_estimates
from tdtui.engine.learner import Learner
from tdtui.environments.layout import Grid
from tdtui.formatting import format_number
from tdtui.rendering.color_scale import (
    ColorScale,
    SequentialScale,
    fit_diverging_scale,
    fit_sequential_scale,
)
from tdtui.rendering.inspector import InspectedAction, InspectorView
from tdtui.rendering.table_view import Arms, HeatmapData, NamedState, TableView
from tdtui.ui.session import Session, TableMode

MAX_SCALED_STATES = 4000  # of a larger table, a sample sets the color scale


def get_learned_table(estimates: Estimates) -> FloatArray:
    """Return Q, or else the policy. It may be the learner's own array."""
    table = estimates.policy if estimates.action_values is None else estimates.action_values
    assert table is not None
    return table


def _create_data(
    title: str,
    captions: tuple[str, ...],
    values: FloatArray,
    rank: FloatArray,
    state_values: FloatArray,
    is_untouched: BoolArray | bool = False,
    **options: bool,
) -> HeatmapData:
    return HeatmapData(
        title=title,
        captions=captions,
        values=values,
        rank=rank,
        state_values=state_values,
        is_untouched=np.broadcast_to(is_untouched, values.shape),
        **options,
    )


def _create_state_data(
    learner: Learner,
    title: str,
    captions: tuple[str, ...],
    values: FloatArray,
    is_untouched: BoolArray | None = None,
    is_signed: bool = False,
) -> HeatmapData:
    """Return one number for each state. All actions tie in rank, so that no arrow is drawn."""
    shape = learner.level.shape
    return _create_data(
        title,
        captions,
        np.broadcast_to(values[:, None], shape),
        np.broadcast_to(0.0, shape),
        values,
        False if is_untouched is None else is_untouched[:, None],
        by_action=False,
        is_v_table=True,
        is_signed=is_signed,
    )


def _create_empty_data(learner: Learner, title: str, caption: str) -> HeatmapData:
    zeros = np.zeros(learner.level.shape)
    if learner.rule.has_v_table:
        return _create_state_data(learner, title, (caption,), zeros[:, 0], zeros[:, 0] == 0)
    return _create_data(title, (caption,), zeros, zeros, zeros[:, 0], is_untouched=True)


def _describe_error(session: Session, learner: Learner) -> tuple[str, ...]:
    reference = session.get_reference(learner)
    if not (learner.rule.has_value_table and reference and reference.solution):
        return ()
    text = f"off by up to {format_number(reference.compute_max_error(learner.value_table), 3)}"
    return f"{text} from {reference.label}", text


def _create_truth_data(session: Session, learner: Learner, estimates: Estimates) -> HeatmapData:
    shows_error, reference = session.table_mode == TableMode.ERROR, session.get_reference(learner)
    title = "Estimate - truth" if shows_error else "True values"
    if not reference or not reference.solution:
        reason = f"none: {reference.label}" if reference else "solving…"
        return _create_empty_data(learner, title, reason)
    if learner.rule.has_v_table and shows_error:
        errors, captions = (
            reference.compute_errors(learner.v_table.V),
            _describe_error(session, learner),
        )
        return _create_state_data(learner, title, captions, errors, is_signed=True)
    if learner.rule.has_v_table:
        return _create_state_data(learner, title, (reference.label,), reference.solution.v)
    if not shows_error:
        Q, policy = reference.solution.q, reference.solution.policy
        V = derive_estimates(learner, Q).state_values
        assert V is not None
        return _create_data(title, (reference.label,), Q, policy, V)
    if estimates.action_values is None:
        return _create_empty_data(learner, title, "none: this algorithm keeps no Q")
    errors = reference.compute_errors(estimates.action_values)
    largest = errors[np.arange(len(errors)), np.abs(errors).argmax(axis=1)]
    captions = _describe_error(session, learner)
    return _create_data(title, captions, errors, np.zeros_like(errors), largest, is_signed=True)


def _create_v_table_data(session: Session, learner: Learner) -> HeatmapData:
    if session.table_mode == TableMode.VISITS:
        visits, captions = learner.agent.action_counts.sum(axis=1), ("moves from each state",)
        return _create_state_data(learner, "Visits", captions, visits.astype(float), visits == 0)
    table, initial = learner.v_table, learner.settings.initial_q
    is_untouched = (
        (table.update_counts == 0) & np.equal(table.V, initial)
        if isinstance(initial, float)
        else None
    )
    errors = _describe_error(session, learner)
    return _create_state_data(learner, "V-table", errors, table.V.copy(), is_untouched)


def _create_heatmap_data(session: Session, learner: Learner, estimates: Estimates) -> HeatmapData:
    mode, agent = session.table_mode, learner.agent
    if mode in (TableMode.TRUE_VALUES, TableMode.ERROR):
        return _create_truth_data(session, learner, estimates)
    if learner.rule.has_v_table:
        return _create_v_table_data(session, learner)
    if mode == TableMode.VISITS:
        visits = agent.action_counts if learner.rule.takes_actions else agent.update_counts
        counts, captions = visits.astype(float), ("times each action was taken",)
        return _create_data("Visits", captions, counts, counts, counts.sum(axis=1), visits == 0)
    table, by_action = get_learned_table(estimates).copy(), mode == TableMode.ACTION_VALUES
    if estimates.state_values is None or estimates.policy is None:
        captions, largest = ("probability of each action",), table.max(axis=1)
        return _create_data("Policy π(a|s)", captions, table, table, largest, by_action=by_action)
    initial = learner.settings.initial_q
    # A few typed rows are no policy, so the marker shows the highest value and not their actions.
    rank = table if by_action and session.metadata.scratchpad else estimates.policy
    return _create_data(
        "Q-table" if by_action else "V and policy",
        _describe_error(session, learner),
        table,
        rank,
        estimates.state_values,
        isinstance(initial, float) and (agent.update_counts == 0) & (table == initial),
        by_action=by_action,
    )


def _fit_scale(
    session: Session, datasets: Sequence[HeatmapData], estimates: Sequence[Estimates], focus: int
) -> ColorScale:
    """Return one scale for all `datasets`, so that twins can be compared."""
    shows_estimates = session.table_mode in (TableMode.ACTION_VALUES, TableMode.STATE_VALUES)
    if shows_estimates and all(each.state_values is None for each in estimates):
        return SequentialScale(0, 1, 0)  # probabilities
    values, state_values, layout = [], [], session.run.level.layout
    layer_count = len(layout.layers) if isinstance(layout, Grid) else 1
    for data in datasets:
        is_shown = session.run.level.action_mask & ~data.is_untouched
        states = np.flatnonzero(is_shown.any(axis=1))
        states = states[states % layer_count == focus % layer_count]  # only one layer is drawn
        states = states[:: 1 + len(states) // MAX_SCALED_STATES]
        state_values.append(data.state_values[states])
        if data.is_v_table and data.is_signed:
            values.append(state_values[-1])
        else:
            values.append(data.values[states][is_shown[states] & data.by_action])
    if datasets[0].is_signed:
        return fit_diverging_scale(np.concatenate(values))
    return fit_sequential_scale(np.concatenate(values), np.concatenate(state_values))


def _create_arms(session: Session, learner: Learner) -> Arms | None:
    is_revealed = session.table_mode == TableMode.TRUE_VALUES
    shows_values = is_revealed or session.table_mode == TableMode.ACTION_VALUES
    if not (learner.level.is_bandit and learner.rule.has_action_values and shows_values):
        return None
    agent, bonus = learner.agent, None
    if agent.behavior.kind == PolicyKind.UCB:
        fill_ucb_bonus(agent, 0, bonus := np.zeros(learner.level.shape[1]))
    means = learner.level.require_mdp().expected_reward[0] if is_revealed else None
    return Arms(learner.q[0].copy(), agent.action_counts[0] + 0.0, bonus, means)


def _list_named_states(explanation: Explanation, position: int) -> tuple[NamedState, ...]:
    if not explanation.written_pair:
        return (NamedState("@", position, "text"),)
    state = NamedState("s", explanation.written_pair[0], "estimate")
    if explanation.next_state is None:
        return (state,)
    return state, NamedState("s'", explanation.next_state, "bootstrap")


def _get_true_state_values(session: Session, learner: Learner) -> FloatArray | None:
    reference = session.get_reference(learner)
    if session.table_mode in (TableMode.ERROR, TableMode.VISITS):  # those are on other scales
        return None
    if not (reference and reference.solution):
        return None
    if learner.rule.has_v_table:
        return reference.solution.v
    return reference.solution.q[:, 0] if learner.level.shape[1] == 1 else None


def create_table_views(
    session: Session, estimates: Sequence[Estimates], explanations: Sequence[Explanation]
) -> list[TableView]:
    """Return a view for each learner."""
    group, views = session.run.group, []
    datasets = [
        _create_heatmap_data(session, *pair) for pair in zip(group.learners, estimates, strict=True)
    ]
    positions = session.lines.list_positions()
    focus = positions[0] if session.cursor is None else session.cursor
    scale = _fit_scale(session, datasets, estimates, focus)
    for learner, data, explanation, position in zip(
        group.learners, datasets, explanations, positions, strict=True
    ):
        titles: tuple[str, ...] = (data.title,)
        if group.twin:
            is_default = session.table_mode == TableMode.ACTION_VALUES
            name = learner.algorithm.title
            titles = f"{name}: {data.title}", name if is_default else data.title
        if not learner.rule.takes_actions and explanation.written_pair:
            position = explanation.written_pair[0]
        views.append(
            TableView(
                level=learner.level,
                data=data,
                scale=scale,
                explanation=explanation,
                titles=titles,
                position=position if learner.rule.takes_actions else None,
                cursor=session.cursor,
                focus=position if session.cursor is None else session.cursor,
                named_states=_list_named_states(explanation, position),
                true_state_values=_get_true_state_values(session, learner),
                arms=_create_arms(session, learner),
            )
        )
    return views


def create_inspector(session: Session, estimates: Estimates, state: int) -> InspectorView:
    learner, level, table = session.run.learner, session.run.level, get_learned_table(estimates)
    reference = session.get_reference(learner)
    solution = reference.solution if reference else None
    title = f"{level.get_state_name(state)}, state {state}"
    if learner.rule.has_v_table:
        V, counts = learner.v_table.V, learner.v_table.update_counts
        true_value = solution.v.item(state) if solution else None
        row = InspectedAction("V(s)", "V", V.item(state), counts.item(state), true_value)
        return InspectorView(title, "V", (row,) if level.actions_per_state[state] else ())
    actions = (
        InspectedAction(
            level.get_action_name(state, action),
            level.layout.get_action_symbol(action, state),
            float(table[state, action]),
            int(learner.agent.action_counts[state, action]),
            float(solution.q[state, action]) if solution else None,
        )
        for action in range(level.actions_per_state[state])
    )
    quantity = "π" if estimates.action_values is None else "Q"
    return InspectorView(title, quantity, tuple(actions))
