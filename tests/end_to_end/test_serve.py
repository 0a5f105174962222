import shutil

from tests.end_to_end.steps import finished, quick_job, says
from tests.host import Host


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


async def test_it_keeps_trying_until_discord_can_be_reached(host):
    host.discord.outages = {"/api/v10/users/@me": 1, "/gateway": 1}
    host.discord.web_pages = {"/api/v10/users/@me": 1}

    await host.start()

    assert "Discord cannot be reached" in host.log
    assert "gateway cannot be reached" in host.log


async def test_a_second_bot_on_the_same_folder_is_turned_away(host, tmp_path_factory):
    await host.start()
    second = Host(host.discord, tmp_path_factory.mktemp("second"))

    await second.launch(IMPASTO_DATA_DIR=str(host.data))

    assert await second.process.wait() == 1
    assert "already running" in second.log


async def test_jobs_wait_until_the_weights_can_be_had(host, weights):
    local = host.folder / "vgg16.safetensors"
    await host.start(IMPASTO_WEIGHTS=str(local))

    message = await (await quick_job(host.discord.user("alice"))).until(says("Waiting for the engine"))
    await host.logs("The engine cannot start")
    assert not finished(message)
    shutil.copy(weights, local)

    await message.until(finished)
    local.unlink()  # half a gigabyte, which pytest would keep


async def test_two_devices_paint_two_jobs_at_once(host):
    await host.start(IMPASTO_DEVICES="cpu, cpu")
    await host.logs("The engine is ready", times=2)

    for name in ("alice", "bob"):
        await (await quick_job(host.discord.user(name), quality="best")).until(says("Painting"))

    assert host.query("SELECT state FROM jobs") == [("running",), ("running",)]
