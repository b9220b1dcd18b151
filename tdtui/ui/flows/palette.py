"""The flow that runs a command chosen by name."""

from tdtui.core.settings import SPECS
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.palette import PaletteDialog, PaletteEntry
from tdtui.ui.keymap import COMMANDS


async def choose_command(app: BaseApp) -> None:
    screen = app.screen
    entries = [
        PaletteEntry(command.title, f"{app.get_key(name):<9} {command.title}", command.action)
        for name, command in COMMANDS.items()
        if name != "palette"
    ]
    for name in app.session.run.used_settings:
        title = f"Set {name.replace('_', ' ').strip()}"
        entries.append(
            PaletteEntry(title, f"{title}: {SPECS[name].help}", f"edit_setting('{name}')")
        )
    if action := await app.show_dialog(PaletteDialog(entries)):
        await app.run_action(action, screen)
