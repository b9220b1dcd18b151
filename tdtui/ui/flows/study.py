"""Flows for the hint, predictions and the diagnosis."""

from tdtui.study.prediction import advance_to_question
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.diagnosis import DiagnosisDialog
from tdtui.ui.dialogs.message import MessageDialog
from tdtui.ui.dialogs.text_input import TextInputDialog
from tdtui.ui.flows.campaign import describe_goal


async def show_about(app: BaseApp) -> None:
    session, run = app.session, app.session.run
    if challenge := session.challenge:
        goal = describe_goal(challenge)
        if shortfall := challenge.describe_shortfall(run, session.streak):
            goal += f"\nNot yet: {shortfall}."
        hint = challenge.hint and f"Hint: {challenge.hint}"
        dialog = MessageDialog(challenge.title, challenge.story, goal, hint)
    elif review := run.learner.review:
        keys = "The table is yours. Space and u step through its updates; W finds the wrong ones."
        dialog = MessageDialog(review.headline, *review.paragraphs, keys)
    else:
        algorithm = run.learner.algorithm
        summary = f"{algorithm.title}. {algorithm.summary}"
        dialog = MessageDialog(run.level.title, run.level.about, summary)
    await app.show_dialog(dialog)


async def ask_prediction(app: BaseApp) -> None:
    """Ask for the next non-trivial update, before it is made, so that no repaint shows it."""
    session, run = app.session, app.session.run
    search = advance_to_question(run)
    skipped = search.describe_skipped()
    if not (question := search.question):
        session.show_message(f"{skipped} {run.stop_reason or 'Space goes on.'}")
        return
    app.session_changed.publish(session)
    title = f"Predict: {run.learner.algorithm.title}"
    prompt = "\n".join([*filter(None, [skipped]), *question.lines, "", question.prompt])
    dialog = TextInputDialog(title, prompt, question.check_answer, at_bottom=True)
    if (result := await app.show_dialog(dialog)) is None:
        return
    is_correct, feedback = result
    run.step()
    if is_correct:
        session.streak += 1
        session.show_message(f"Right! {feedback}", "success")
    else:
        session.streak = 0
        session.show_message(f"Not quite. {feedback}", "reward")


async def show_diagnosis(app: BaseApp) -> None:
    await app.show_dialog(DiagnosisDialog(app.session.run))
