"""The references for commands and settings, against the code."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from discord import app_commands
from prometheus_client import REGISTRY

import bot.metrics  # noqa: F401 (it registers them)
from bot.chat.features import COMMANDS
from bot.cli import app
from bot.config import Config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FEATURE_PAGES = ("clips.md", "styles.md", "together.md")  # These describe commands of both kinds.


def text_of(*names):
    return "\n## ".join(page.read_text("utf-8") for page in PAGES if page.name in names)


def code_in(text):
    """Return each word that is set as code."""
    return {word for span in re.findall(r"`+([^`]+)`+", text) for word in re.findall(r"[-/\w]+", span)}


def test_the_table_of_settings_has_every_one_and_no_other_with_its_default():
    rows = dict(re.findall(r"^\| `([A-Z_]+)` \|.*\|(.*)\|$", text_of("hosting.md"), re.MULTILINE))
    fields = {
        field.validation_alias or f"IMPASTO_{name.upper()}": field
        for name, field in Config.model_fields.items()
    }

    assert rows.keys() == fields.keys()
    for name, field in fields.items():
        if field.default is not None and not field.default_factory:
            assert rows[name].strip(" `") == str(field.default), name


def test_every_command_line_flag_is_described_and_no_other():
    commands = typer.main.get_command(app).commands
    text = text_of("painting.md", "hosting.md", *FEATURE_PAGES)
    names = (option.opts[-1] for command in commands.values() for option in command.params)
    code = "\n".join(re.findall(r"`+([^`]+)`+", text))
    ours = re.findall(r"^(?:-|impasto |python3 run\.py ).*", code, re.MULTILINE)  # not other programs' lines

    described = {word for line in ours for word in line.split() if re.match(r"-+\w", word)}
    assert described == {name for name in names if name.startswith("-")}
    for name in commands:
        assert re.search(rf"(impasto|run\.py) {name}\b", text), name


def test_every_slash_command_and_option_is_described():
    text = text_of("discord.md", "hosting.md", *FEATURE_PAGES)
    for top in COMMANDS:
        if isinstance(top, app_commands.ContextMenu):
            assert f"**{top.name}**" in text
            continue
        for command in top.commands if isinstance(top, app_commands.Group) else [top]:
            assert f"`/{command.qualified_name}`" in text
            near = [part for part in text.split("\n## ") if f"`/{command.qualified_name}`" in part]
            assert {option.name for option in command.parameters} <= code_in("".join(near)), command.name


def test_every_metric_is_described():
    families = [family for family in REGISTRY.collect() if family.name.startswith("impasto_")]
    names = {f"{family.name}_total" if family.type == "counter" else family.name for family in families}

    assert names == {word for word in code_in(text_of("hosting.md")) if word.startswith("impasto_")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings
            }


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", "--help"], capture_output=True, text=True
    )

    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "paint" in done.stdout
    assert loaded & {"typer", "torch", "discord", "sqlalchemy", "PIL", "numpy"} == {"typer"}
