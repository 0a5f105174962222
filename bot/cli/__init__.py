"""The `impasto` command. Each subcommand imports its own heavy parts, so that `--help` is quick."""

import typer

from bot.cli.backup import backup
from bot.cli.doctor import doctor
from bot.cli.enlarge import enlarge
from bot.cli.methods import dream, inspect, texture
from bot.cli.paint import paint
from bot.cli.serve import serve
from bot.cli.styles import styles

app = typer.Typer(
    help="Repaint photos in the style of a painting, in Discord or right here.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Loading rich would be a quarter of the time that --help takes.
    pretty_exceptions_enable=False,  # They can show local variables, and so the token.
)
app.command()(serve)
app.command()(paint)
app.command()(styles)
app.command()(enlarge)
app.command()(texture)
app.command()(dream)
app.command()(inspect)
app.command()(backup)
app.command()(doctor)
