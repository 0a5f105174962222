import asyncio
import hashlib
from functools import partial

import pytest
import torch
from aiohttp import web
from aiohttp.test_utils import TestServer
from safetensors.torch import save_file

from nst_engine import SetupError
from nst_engine.network import hub as client
from nst_engine.network import weights
from nst_engine.spec.layers import Network


@pytest.fixture
async def hub(monkeypatch, tmp_path):
    """A hub on loopback that gives the real client these answers in turn. Only one has the right hash."""
    answers, headers = [], {"ETag": '"abc"', "X-Repo-Commit": "0" * 40}

    async def serve(request):
        return web.Response(body=b"right" if request.method == "HEAD" else answers.pop(0), headers=headers)

    app = web.Application()
    app.router.add_get("/timm/vgg16.tv_in1k/resolve/{revision}/model.safetensors", serve)
    async with TestServer(app) as server:
        endpoint = str(server.make_url("")).rstrip("/")
        monkeypatch.setitem(weights.SHA256, Network.VGG16, hashlib.sha256(b"right").hexdigest())
        for name, more in (
            ("hf_hub_download", {"endpoint": endpoint, "token": False}),
            ("try_to_load_from_cache", {}),
        ):
            monkeypatch.setattr(client, name, partial(getattr(client, name), cache_dir=tmp_path, **more))
        yield answers


async def test_weights_that_come_wrong_or_are_cut_off_later_are_fetched_again(hub):
    hub += [b"wrong", b"right", b"right"]

    path = await asyncio.to_thread(weights.default_weights)
    assert path.read_bytes() == b"right"
    path.write_bytes(b"rig")

    assert (await asyncio.to_thread(weights.default_weights)).read_bytes() == b"right"
    assert not hub


async def test_weights_that_keep_coming_wrong_are_never_used(hub):
    hub += [b"wrong"] * 2

    with pytest.raises(SetupError, match="damaged twice"):
        await asyncio.to_thread(weights.default_weights)


async def test_a_timeout_that_is_meant_never_to_end_does_not_stop_a_download(hub, monkeypatch):
    monkeypatch.setattr(client.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    hub += [b"right"]

    assert (await asyncio.to_thread(weights.default_weights)).read_bytes() == b"right"


def test_a_local_file_must_hold_vgg16(tmp_path):
    save_file({"features.0.weight": torch.ones(2), "features.0.bias": torch.ones(2)}, tmp_path / "other")
    (tmp_path / "text").write_text("weights")

    for name in ("other", "text", "missing"):
        with pytest.raises(SetupError, match="VGG-16"):
            weights.load_convolutions(Network.VGG16, tmp_path / name)
