"""Opening a form, and reading what was put in it or chosen in a message's menus."""

from collections.abc import Iterator, Mapping
from typing import Any

from discord import ui

from bot.chat.intake.sources import Source
from bot.chat.interactions.context import Interaction
from bot.chat.ui.cards import options_of


async def open_form(interaction: Interaction, title: str, name: str, *fields: ui.Label[Any]) -> None:
    """Answer with a form, whose `name` is from `custom_id`."""
    form = ui.Modal(title=title, custom_id=name)
    for field in fields:
        form.add_item(field)
    form.stop()
    await interaction.response.send_modal(form)


def text_field(name: str, label: str, hint: str, value: object = None, longest: int = 8) -> ui.Label[Any]:
    box: ui.TextInput[Any] = ui.TextInput(
        custom_id=name, default=None if value is None else str(value), max_length=longest
    )
    return ui.Label(text=label, description=hint, component=box)


def choice_field(
    name: str, label: str, hint: str | None, choices: Mapping[str, str], value: str
) -> ui.Label[Any]:
    return ui.Label(
        text=label,
        description=hint,
        component=ui.Select(custom_id=name, options=options_of(choices, value), required=True),
    )


def file_field(name: str, label: str) -> ui.Label[Any]:
    return ui.Label(text=label, component=ui.FileUpload(custom_id=name, max_values=1))


def filled_in(interaction: Interaction) -> dict[str, str]:
    """Return a form's values by their fields' names, without the empty ones."""
    data: Any = interaction.data
    values = {
        field["custom_id"]: field.get("value") or next(iter(field.get("values") or ()), None)
        for field in _fields(data)
    }
    return {name: value for name, value in values.items() if value}


def uploaded(interaction: Interaction, name: str) -> Source | None:
    data: Any = interaction.data
    found = data.get("resolved", {}).get("attachments", {}).get(filled_in(interaction).get(name))
    return Source.of(found) if found else None


def chosen(interaction: Interaction) -> str:
    """Return the value that was just chosen in a menu."""
    data: Any = interaction.data
    return str(next(iter(data.get("values") or ()), ""))


def held_in_menus(interaction: Interaction) -> dict[str, str]:
    """Return what the pressed message's menus held before this press, by the last word of each one's id."""
    rows = interaction.message.components if interaction.message else ()
    return {
        menu.custom_id.rpartition(":")[2]: option.value
        for row in rows
        for menu in getattr(row, "children", ())
        for option in getattr(menu, "options", ())
        if option.default
    }


def _fields(data: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for holder in data["components"]:
        yield from [holder["component"]] if "component" in holder else holder.get("components", ())
