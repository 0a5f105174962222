"""The data folder of a running bot: its secrets, its backups, and a disk that fills."""

import asyncio
import stat
import sys

import psutil
import pytest

from tests.end_to_end.steps import (
    STRIP,
    answer,
    finished,
    held_job,
    picture,
    press,
    quick_job,
    refusal,
    save_preset,
    says,
)
from tests.host import IMPASTO, clean_environment, eventually, hosting

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="it sets another process's limits, and file modes"
)


async def test_a_full_disk_refuses_new_jobs_and_loses_no_old_one(discord, running):
    alice, bot = discord.user("alice"), psutil.Process(running.process.pid)
    try:
        async with held_job(running, alice) as accepted:
            bot.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))  # Every write now fails.
        assert "disk is full" in await refusal(await alice.slash("stylize", image=STRIP, preset="poppies"))
        await asyncio.sleep(1.5)
        assert not finished(accepted)
    finally:
        bot.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)

    await accepted.until(finished)
    await picture(alice)
    assert running.query("PRAGMA integrity_check") == [("ok",)]


async def test_a_backup_of_a_running_bot_restores_with_its_line_and_no_token(discord, running, tmp_path):
    alice = discord.user("alice")
    result, _ = await picture(alice), await save_preset(alice, "Mine")
    async with held_job(running, alice, private=True) as unfinished:
        environment = clean_environment(IMPASTO_DATA_DIR=str(running.data))
        backup = await asyncio.create_subprocess_exec(*IMPASTO, "backup", tmp_path / "data", env=environment)
        assert await backup.wait() == 0
    await unfinished.until(finished)
    assert not secrets_in(tmp_path / "data", discord)

    async with hosting(tmp_path) as restored:
        assert not restored.stray_files()
        await restored.start_paused()
        await restored.logs("Painting is paused")  # By then, the interrupted job is back in line.
        owner = restored.discord.user("alice", dm=True)
        owner.account["id"] = alice.account["id"]
        owner.id = alice.id

        assert "number 1 in line" in (await answer(owner, "queue")).text
        assert (await press(owner, await answer(owner, "history"), "2")).files == result.files
        assert "Mine" in (await answer(owner, "preset list")).text


def secrets_in(folder, discord):
    held = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [token for token in (discord.token, *discord.calls) if token.encode() in held]


async def test_no_token_is_logged_at_any_level_or_outlives_its_time_and_the_folder_is_closed(host):
    discord, settings = host.discord, {"IMPASTO_LOG_LEVEL": "debug"}
    host.data.mkdir(mode=0o755)
    await host.start_paused(**settings)
    discord.fail("edit", status=408)
    await discord.gateway.dispatch("MESSAGE_CREATE", {"content": "what a member wrote"})
    await (await quick_job(discord.user("alice"), private=True)).until(says("paused"))
    assert "DEBUG" in host.log  # `hosting` looks through it for tokens.
    assert "what a member wrote" not in host.log
    assert secrets_in(host.data, discord)
    assert not [
        path for path in (host.data, *host.data.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o77
    ]

    await host.kill()
    host.query("UPDATE replies SET token_expires_at = 0")
    await host.start_paused(**settings)

    await eventually(lambda: not secrets_in(host.data, discord), timeout=10)
