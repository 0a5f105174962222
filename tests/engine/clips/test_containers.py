"""A video is read from its own bytes alone. Each test first shows that FFmpeg would follow the reference."""

import io
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nst_engine import ImageError
from nst_engine.clips.containers import open_container
from nst_engine.clips.reading import open_clip
from tests.engine.clips.files import panning, video

av = pytest.importorskip("av")


@pytest.fixture
def secret(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "secret.mp4").write_bytes(video(panning(3)))
    return path


@pytest.fixture
def server(secret):
    """Serve the secret on the loopback, and keep the paths that are asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(secret.read_bytes())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}/secret.mp4"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)


def frames_if_trusted(data, demuxer=None, **options):
    options |= {"protocol_whitelist": "file,http,tcp"}
    with av.open(io.BytesIO(data), "r", demuxer, container_options=options) as container:
        return len(list(container.decode(video=0)))


def assert_refused(data):
    with pytest.raises(ImageError):
        list(open_clip(data).frames())
    frames = []
    with suppress(av.FFmpegError), open_container(data) as container:  # as if its signature had passed
        frames.extend(container.decode(video=0))
    assert frames == []


def with_frames_at(place, data):
    """Return a MOV whose own frames are wiped, and whose track says that they are in this file."""
    path = place.encode() + bytes(len(place.encode()) % 2)
    alias = bytes(4 + 150) + struct.pack("!HH", 2, len(path)) + path + b"\xff\xff\0\0"
    entry = struct.pack("!I4s", 8 + len(alias), b"alis") + alias
    data, index = bytearray(data), data.rindex(b"moov")
    at = data.index(b"url ", index) - 4
    data[at : at + 12] = entry
    for name in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        box = data.index(name, index) - 4
        struct.pack_into("!I", data, box, int.from_bytes(data[box : box + 4]) + len(entry) - 12)
    start = data.index(b"mdat") + 4
    data[start : index - 4] = bytes(index - 4 - start)
    return bytes(data)


def test_a_list_of_files_opens_none_of_them(secret):
    data = b"ffconcat version 1.0\nfile secret.mp4\n"
    assert frames_if_trusted(data) == 3

    assert_refused(data)


def test_a_playlist_fetches_nothing(server):
    data = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{server.address}\n#EXT-X-ENDLIST\n".encode()
    assert frames_if_trusted(data, "hls") == 3
    server.asked.clear()

    assert_refused(data)
    assert server.asked == []


def test_a_track_that_is_kept_elsewhere_is_not_followed(secret):
    data = with_frames_at(str(secret), secret.read_bytes())
    assert frames_if_trusted(data, enable_drefs="1", use_absolute_path="1") == 3

    assert_refused(data)


def test_an_unusual_codec_is_not_decoded():
    with pytest.raises(ImageError, match="a kind of video that cannot be read"):
        open_clip(video(panning(2), None, "mov", "png", "rgb24"))
