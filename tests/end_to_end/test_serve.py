import re
from importlib.util import find_spec

import aiohttp
import psutil
import pytest

from tests.end_to_end.steps import answer, finished, job_of, picture, quick_job, refusal, says
from tests.host import SMALL_DRAFTS, Host, eventually


async def test_without_a_token_it_gives_the_steps(host):
    await host.launch(DISCORD_TOKEN="")

    assert await host.process.wait() == 1
    assert "https://discord.com/developers/applications" in host.log
    assert "DISCORD_TOKEN=" in host.log


async def test_a_refused_token_gets_one_line(host):
    await host.launch(DISCORD_TOKEN="not-the-token")

    assert await host.process.wait() == 1
    (line,) = host.log.splitlines()
    assert "Discord refused the token" in line
    assert "not-the-token" not in line


@pytest.mark.skipif(find_spec("ray") is not None, reason="Ray is installed")
async def test_a_cluster_without_ray_gets_one_line(host):
    await host.launch(IMPASTO_RAY_ADDRESS="127.0.0.1:6379")

    assert await host.process.wait() == 1
    (line,) = host.log.splitlines()
    assert "A cluster needs Ray" in line


async def test_it_keeps_trying_until_discord_can_be_reached(host):
    host.discord.outages = {"/api/v10/users/@me": 1, "/gateway": 1}
    host.discord.web_pages = {"/api/v10/users/@me": 1}

    await host.start_paused()

    assert "Discord cannot be reached" in host.log
    assert "gateway cannot be reached" in host.log


async def test_a_second_bot_on_the_same_folder_is_turned_away(running, tmp_path):
    second = Host(running.discord, tmp_path)

    await second.launch(IMPASTO_DATA_DIR=str(running.data))

    assert await second.process.wait() == 1
    assert "already running" in second.log


async def test_jobs_wait_until_the_weights_can_be_had(host, weights):
    local, host.program = host.folder / "vgg16.safetensors", SMALL_DRAFTS
    await host.start(IMPASTO_WEIGHTS=str(local))

    message = await (await quick_job(host.discord.user("alice"))).until(says("Waiting for the engine"))
    await host.logs("The engine cannot start")
    assert not finished(message)
    local.symlink_to(weights)

    await message.until(finished)


async def test_two_engines_paint_at_once_report_their_figures_and_stop_for_a_pause(host, unused_tcp_port):
    discord, settings = (
        host.discord,
        {"IMPASTO_DEVICES": "cpu, cpu", "IMPASTO_METRICS_PORT": str(unused_tcp_port)},
    )
    owner, alice = discord.user("owner", dm=True), discord.user("alice", manage_guild=True)

    async def get(path):
        async with aiohttp.request("GET", f"http://127.0.0.1:{unused_tcp_port}/{path}") as response:
            return response.status, await response.text()

    host.program = SMALL_DRAFTS
    await host.start(**settings)
    assert (await get("healthz"))[0] == 503
    await host.logs("The engine is ready", times=2)
    first = job_of(await picture(alice))
    messages = [await (await quick_job(alice, quality="best")).until(says("Painting")) for _ in range(2)]

    (health, _), (_, text) = await get("healthz"), await get("metrics")
    listening = [
        each.laddr.ip
        for each in psutil.Process(host.process.pid).net_connections()
        if each.status == "LISTEN"
    ]
    assert (health, listening) == (200, ["127.0.0.1"])
    assert set(text.splitlines()) >= {
        'impasto_queue_depth{state="running"} 2.0',
        'impasto_render_seconds_count{kind="stylize"} 1.0',
        'impasto_deliveries_total{outcome="delivered"} 1.0',
        "impasto_wait_seconds_count 3.0",
    }
    assert f"Job {first}: It took" in host.log

    assert "Only the person who runs" in await refusal(await alice.slash("host pause"))
    await owner.slash("host pause")
    for message in messages:
        await message.until(says("paused"))
    await eventually(lambda: not host.children("engines"))
    assert host.query(f"SELECT state, crashes FROM jobs WHERE id > {first}") == [("queued", 0)] * 2

    await host.kill()
    await host.start()
    assert "paused" in (await answer(owner, "host status")).text
    assert not host.children("engines")
    await owner.slash("host resume")
    await messages[0].until(says("Waiting for the engine"))
    await eventually(lambda: host.children("engines"))


async def test_it_shards_when_discord_asks(host):
    host.discord.gateway.shards = 2
    host.discord.guild_id &= ~(1 << 22)  # on the first shard, since the next waits five seconds

    await host.start_paused()

    assert "more shards" in host.log
    assert "nothing in line" in (await answer(host.discord.user("alice"), "queue")).text


async def test_the_doctor_passes_a_sound_host_and_times_it(host):
    await host.launch("doctor", "--quick")

    assert await host.process.wait() == 0
    assert f"client_id={host.discord.application_id}" in host.log
    assert re.search(r"draft takes \d+\.\d s at \d+ px", host.log)
    assert not host.data.exists()


async def test_the_doctor_says_how_to_mend_each_fault(host):
    host.data.mkdir()
    (host.data / "impasto.db").write_text("precious" * 100)

    await host.launch("doctor", DISCORD_TOKEN="wrong", IMPASTO_WEIGHTS="missing")

    assert await host.process.wait() == 1
    token, database, engine = (line for line in host.log.splitlines() if line.startswith("FAILED"))
    assert "Reset it" in token
    assert "restore a backup" in database
    assert "IMPASTO_WEIGHTS" in engine
