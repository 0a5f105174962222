"""The form that asks a member for a photo, which is then painted in private."""

from bot.chat.intake.uploads import screen
from bot.chat.interactions.answers import acknowledge
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.forms import file_field, open_form, uploaded
from bot.errors import Refusal
from bot.studio.enqueuing import Submission
from bot.studio.inputs import Photo


async def ask_for_photo(interaction: Interaction, title: str, name: str) -> None:
    """Answer with the form, whose `name` is from `custom_id`."""
    await open_form(
        interaction, title, name, file_field("image", "Your photo or clip. Only you see the result")
    )


async def take_photo(interaction: Interaction) -> tuple[Submission, Photo]:
    """Acknowledge the form in private, and fetch its photo or clip."""
    if not (source := uploaded(interaction, "image")):
        raise Refusal("The form came without a photo.")
    screen(source)
    submission = await acknowledge(interaction, private=True)
    return submission, await interaction.client.uploads.photo_or_clip(source)
