"""The stand-in must be able to fail a bot, or passing against it means nothing."""

import asyncio
import io
import logging
from typing import Literal

import aiohttp
import discord as dpy
import pytest
import yarl
from discord import app_commands

from tests.standin import Discord, File, Upload, schema

CAT = Upload("cat.jpg", b"meow")


class Puppet(dpy.Client):
    """A bot that hands each interaction to the test, which answers in its place."""

    def __init__(self):
        super().__init__(intents=dpy.Intents(guilds=True), guild_ready_timeout=0.01)
        self.inbox = asyncio.Queue()
        self.tree = app_commands.CommandTree(self)

        @self.tree.command(description="Paint")
        async def paint(
            interaction: dpy.Interaction,
            image: dpy.Attachment,
            preset: str = "",
            strength: app_commands.Range[int, 0, 100] = 50,
            size: Literal["small", "large"] = "small",
        ):
            self.inbox.put_nowait(interaction)

        @paint.autocomplete("preset")
        async def suggest(interaction, typed):
            return [app_commands.Choice(name=typed, value=str(number)) for number in range(len(typed))]

    async def setup_hook(self):
        await self.tree.sync()

    async def on_interaction(self, interaction):
        if interaction.type is dpy.InteractionType.component:
            self.inbox.put_nowait(interaction)

    async def answer(self, step, **defer):
        """Defer the interaction that a user's step causes, and return both ends of it."""
        pending = asyncio.create_task(step)
        interaction = await asyncio.wait_for(self.inbox.get(), 5)
        await interaction.response.defer(**defer)
        return await pending, interaction


@pytest.fixture
async def discord(monkeypatch):
    async with Discord() as discord:
        monkeypatch.setattr(dpy.http.Route, "BASE", discord.api_url)
        monkeypatch.setattr(dpy.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(discord.gateway_url))
        yield discord


@pytest.fixture
async def bot(discord):
    async with Puppet() as bot:
        running = asyncio.create_task(bot.start(discord.token))
        await discord.until_ready(timeout=5)
        yield bot
    await running


@pytest.fixture
async def http(discord):
    headers = {"Authorization": f"Bot {discord.token}"}
    async with aiohttp.ClientSession(discord.api_url + "/", headers=headers) as session:
        yield session


@pytest.fixture
def alice(discord):
    return discord.user("alice")


def png(data=b"pixels", name="a.png", **details):
    return dpy.File(io.BytesIO(data), name, **details)


def showing(name):
    return dpy.Embed(title="Done").set_image(url=f"attachment://{name}")


async def refusal(request):
    with pytest.raises(dpy.HTTPException) as caught:
        await request
    return caught.value.status, caught.value.code


async def test_a_well_behaved_bot_commits_no_violations(discord, bot, alice):
    call, interaction = await bot.answer(alice.slash("paint", image=CAT, strength=0))
    assert call.response_type == 5 and 0 < call.ack_seconds < 3 and call.message.thinking
    assert interaction.user.id == alice.id and interaction.is_guild_integration()
    assert abs((dpy.utils.utcnow() - interaction.created_at).total_seconds()) < 5
    assert await interaction.namespace.image.read() == b"meow"

    attachments = [png(description="A cat"), png(name="b.png")]
    edited = await interaction.edit_original_response(embed=showing("a.png"), attachments=attachments)
    assert [attachment.filename for attachment in edited.attachments] == ["b.png"]
    assert call.message.files == [File("a.png", b"pixels", "A cat"), File("b.png", b"pixels")]
    assert [version.text for version in call.message.history] == ["", "Done"]

    await interaction.followup.send("Ready")
    await interaction.delete_original_response()
    assert alice.sees() == [await call.followup()]
    assert [kind for kind, _ in discord.events] == ["callback", "download", "edit", "followup", "delete"]
    assert (discord.logins, discord.syncs, discord.violations) == (1, 1, [])
    assert [command.name for command in await bot.tree.fetch_commands()] == ["paint"]


async def test_uploads_can_lie_or_be_gone(discord, bot):
    upload = Upload("a b.png", b"x", content_type=None, size=99, spoiler=True, gone=True)
    _, interaction = await bot.answer(discord.user("bob", dm=True).slash("paint", image=upload))
    image = interaction.namespace.image
    assert (image.size, image.content_type, image.is_spoiler(), interaction.guild) == (99, None, True, None)
    assert await refusal(image.read()) == (404, 0)


@pytest.mark.parametrize("values", [{"image": "cat"}, {"strength": 101}, {"size": "huge"}, {"colour": 1}])
async def test_the_client_refuses_bad_options(bot, alice, values):
    with pytest.raises(AssertionError, match=next(iter(values))):
        await alice.slash("paint", **{"image": CAT} | values)


async def test_autocomplete_is_limited(discord, bot, alice):
    assert await alice.autocomplete("paint", preset="s") == [{"name": "s", "value": "0"}]
    discord.deadline = 0.3
    with pytest.raises(AssertionError, match="callback"):
        await alice.autocomplete("paint", preset="s" * 26)


async def test_a_late_answer_is_refused(discord, bot, alice):
    discord.deadline = 0.05
    with pytest.raises(AssertionError, match="did not respond"):
        await alice.slash("paint", image=CAT)
    assert await refusal((await bot.inbox.get()).response.defer()) == (404, 10062)
    assert "late" in discord.violations[0]


async def test_a_second_answer_is_refused(discord, bot, alice, http):
    call, _ = await bot.answer(alice.slash("paint", image=CAT))
    response = await http.post(f"interactions/{call.id}/{call.token}/callback", json={"type": 5})
    assert (await response.json())["code"] == 40060
    assert "twice" in discord.violations[0]


async def test_only_reuse_of_a_dead_token_is_a_violation(discord, bot, alice):
    call, interaction = await bot.answer(alice.slash("paint", image=CAT))
    discord.expire_tokens()
    assert await refusal(interaction.edit_original_response(content="Hi")) == (401, 50027)
    await interaction.channel.get_partial_message(call.message.id).edit(content="By channel")
    assert (call.message.text, discord.violations) == ("By channel", [])
    assert await refusal(interaction.followup.send("Hi")) == (401, 50027)
    assert "reused" in discord.violations[0]


async def test_the_first_answer_fixes_privacy(discord, bot, alice):
    call, interaction = await bot.answer(alice.slash("paint", image=CAT), ephemeral=True)
    await interaction.followup.send("For all", ephemeral=False)
    assert (call.message.text, call.message.private, call.followups) == ("For all", True, [])
    assert discord.user("bob").sees() == []
    by_channel = interaction.channel.get_partial_message(call.message.id)
    assert await refusal(by_channel.edit(content="Hi")) == (404, 10008)


async def test_an_edit_lists_the_files_to_keep(bot, alice):
    call, interaction = await bot.answer(alice.slash("paint", image=CAT))
    await interaction.edit_original_response(attachments=[png(), png(name="b.png")])
    edited = await interaction.edit_original_response(content="Both stay")
    await interaction.edit_original_response(attachments=[edited.attachments[1], png(name="c.png")])
    assert [file.name for file in call.message.files] == ["b.png", "c.png"]
    alice.delete(call.message)
    assert await refusal(interaction.edit_original_response(content="Hi")) == (404, 10008)


async def test_a_click_brings_a_new_token_for_the_clicked_message(discord, bot, alice):
    call, interaction = await bot.answer(alice.slash("paint", image=CAT), ephemeral=True)
    view = dpy.ui.View().add_item(dpy.ui.Button(label="Cancel", custom_id="cancel"))
    await interaction.edit_original_response(content="Painting", view=view)
    discord.expire_tokens()
    with pytest.raises(AssertionError, match="cannot see"):
        await discord.user("bob").click(call.message, "Cancel")

    _, click = await bot.answer(alice.click(call.message, "Cancel"))
    await click.edit_original_response(content="Cancelled", view=None)
    await call.message.until(lambda message: message.text == "Cancelled", timeout=1)
    with pytest.raises(AssertionError, match="no enabled"):
        await alice.click(call.message, "Cancel")
    _, stale = await bot.answer(alice.click(call.message, custom_id="cancel"))
    assert stale.message.components[0].children[0].custom_id == "cancel"
    with pytest.raises(AssertionError, match="Painting"):
        await call.message.until(lambda message: message.files, timeout=0.01)


async def test_channel_sends_obey_nonces_permissions_and_the_upload_limit(discord, bot, alice):
    channel = bot.get_partial_messageable(discord.channel.id)
    first, second = [await channel.send("Once", nonce="job-1") for _ in range(2)]
    assert first.id == second.id and len(alice.sees()) == 1
    discord.upload_limit = 3
    assert await refusal(channel.send(file=png(b"1234"))) == (413, 40005)

    plain = discord.add_channel(permissions=dpy.Permissions(view_channel=True, send_messages=True))
    _, interaction = await bot.answer(discord.user("bob", channel=plain).slash("paint", image=CAT))
    assert not interaction.app_permissions.attach_files
    assert await refusal(interaction.edit_original_response(attachments=[png(b"1")])) == (403, 50013)
    assert await refusal(interaction.channel.send(embed=dpy.Embed(title="Hi"))) == (403, 50013)
    assert discord.violations == []


BUTTON = {"type": 2, "style": 1, "label": "Go", "custom_id": "go"}


@pytest.mark.parametrize(
    ("payload", "complaint"),
    [
        ({"content": " "}, "empty"),
        ({"content": "x" * 2001}, "content has length"),
        ({"embeds": [{"description": "x" * 3001}] * 2}, "all embed text"),
        ({"components": [{"type": 1, "components": [BUTTON] * 2}]}, "used twice"),
        ({"embeds": [showing("lost.png").to_dict()]}, "refers to no file"),
        ({"content": "<@1>"}, "would ping"),
        ({"content": "@here", "allowed_mentions": {"parse": ["everyone"]}}, "would ping"),
    ],
)
async def test_faulty_messages_are_caught_without_the_spec(discord, http, monkeypatch, payload, complaint):
    monkeypatch.setattr(schema, "spec", lambda: None)
    await http.post(f"channels/{discord.channel.id}/messages", json=payload)
    assert len(discord.violations) == 1 and complaint in discord.violations[0]


async def test_the_spec_catches_the_rest(discord, http):
    if not schema.spec():
        pytest.skip("needs discord-openapi.json in $IMPASTO_TEST_SHARED")
    response = await http.post(f"channels/{discord.channel.id}/messages", json={"content": "Hi", "tts": 1})
    assert response.status == 400 and "$.tts" in discord.violations[0]


async def test_bad_commands_and_unknown_routes_are_violations(discord, http):
    command = {"name": "Paint", "description": "Paint"}
    await http.put(f"applications/{discord.application_id}/commands", json=[command])
    await http.get("nowhere")
    assert "valid name" in discord.violations[0] and "unknown route" in discord.violations[1]


async def test_a_wrong_token_or_a_privileged_intent_is_refused(discord, http):
    async with Puppet() as bot:
        with pytest.raises(dpy.LoginFailure):
            await bot.login("wrong")
    for token, intents, code in ("wrong", 1, 4004), (discord.token, 2, 4014):
        async with http.ws_connect(discord.gateway_url) as socket:
            await socket.receive()
            await socket.send_json({"op": 2, "d": {"token": token, "intents": intents}})
            assert (await socket.receive()).data == code


async def test_readiness_ends_with_the_connection(discord, bot):
    await bot.close()
    with pytest.raises(AssertionError, match="no bot is ready"):
        await discord.until_ready(timeout=0.01)


async def test_planned_failures_take_no_effect(discord, bot, alice):
    call, interaction = await bot.answer(alice.slash("paint", image=CAT))
    discord.fail("edit", status=429)
    discord.fail("edit", status=400, code=20009, when=lambda request: request.filenames == ["a.png"])
    await interaction.edit_original_response(content="Retried")
    assert await refusal(interaction.edit_original_response(attachments=[png()])) == (400, 20009)
    assert [version.text for version in call.message.history] == ["", "Retried"]


@pytest.mark.parametrize(
    ("applied", "killed", "posts"), [(True, True, 1), (False, True, 0), (False, False, 1)]
)
async def test_a_held_request_is_lost_only_if_unapplied_and_abandoned(discord, http, applied, killed, posts):
    hold = discord.hold("channel_send", applied=applied)
    sending = asyncio.create_task(
        http.post(f"channels/{discord.channel.id}/messages", json={"content": "Hi"})
    )
    await hold.reached()
    assert len(discord.channel.messages) == applied
    if killed:
        sending.cancel()
    hold.release()
    await asyncio.gather(sending, asyncio.sleep(0.15), return_exceptions=True)
    assert len(discord.channel.messages) == posts


async def test_broken_uploads_and_forgotten_holds_end_quietly(caplog):
    async with asyncio.timeout(5), Discord() as discord:
        url = yarl.URL(f"{discord.api_url}/channels/{discord.channel.id}/messages")
        head = f"POST {url.path} HTTP/1.1\r\nHost: {url.host}\r\n"
        _, cut_off = await asyncio.open_connection(url.host, url.port)
        form = "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 999\r\n\r\n--b\r\n"
        cut_off.write(f'{head}{form}Content-Disposition: form-data; name="files[0]"\r\n\r\nhalf'.encode())
        hold = discord.hold("channel_send")
        _, held = await asyncio.open_connection(url.host, url.port)
        held.write(f"{head}\r\n".encode())
        await hold.reached()
        cut_off.close()
        await asyncio.sleep(0.02)
    held.close()
    assert discord.events == discord.violations == []
    assert [record for record in caplog.records if record.levelno >= logging.WARNING] == []
