"""How a command fails: its reason on standard error, and status 1."""

from typing import NoReturn

import typer


def fail(reason: object) -> NoReturn:
    typer.echo(reason, err=True)
    raise typer.Exit(1)
