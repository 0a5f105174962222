"""Writing image files that hold no metadata but their colour space, and opening those again."""

import io
import os
import shutil
import struct
import uuid
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image, ImageCms, PngImagePlugin

from nst_engine.spec.requests import Encoded

WRITABLE = {"png": "PNG", "jpg": "JPEG", "jpeg": "JPEG", "webp": "WEBP"}
FRAME_MILLISECONDS, REST_MILLISECONDS = 120, 2000


def encode(picture: Image.Image, extension: str, quality: int = 95) -> Encoded:
    """Encode a picture as one of `WRITABLE`. JPEG has no transparency, so there it is laid on white."""
    kind = WRITABLE[extension]
    if kind == "JPEG":
        picture = on_white(picture)
    file, mark = io.BytesIO(), _srgb_mark(kind)
    # The quickest settings: brushwork hardly compresses further. Each format ignores the others' options.
    picture.save(file, kind, quality=quality, compress_level=1, compress_type=zlib.Z_RLE, method=0, **mark)
    return Encoded(file.getvalue(), extension)


def animate(frames: Sequence[Image.Image], extension: str) -> Encoded:
    """Encode a loop that rests on its last frame. `extension` is `webp` or `gif`."""
    if extension == "gif":  # Its transparency is all or nothing, and earlier frames would show through.
        frames = [on_white(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames]
    file, durations = io.BytesIO(), [FRAME_MILLISECONDS] * (len(frames) - 1) + [REST_MILLISECONDS]
    # Every frame is new all over, so each is a key frame, which halves the encoder's work.
    options = {"duration": durations, "loop": 0, "quality": 70, "method": 0, "kmax": 1}
    frames[0].save(file, extension, save_all=True, append_images=frames[1:], **options)
    return Encoded(file.getvalue(), extension)


def write_atomically(path: Path, data: bytes) -> None:
    """Write a whole file, or else leave what was there as it is."""
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        path.write_bytes(data)
        return
    target = path.resolve()  # A link stays a link.
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def open_own(data: bytes) -> Image.Image:
    """Open a file that `encode` wrote. It is clean already, and may be smaller than an upload may be."""
    return Image.open(io.BytesIO(data))


def on_white(picture: Image.Image) -> Image.Image:
    """Return the picture without transparency."""
    if picture.mode != "RGBA":
        return picture
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


@cache
def _srgb_mark(kind: str) -> dict[str, Any]:
    """Return Pillow's options that mark a file as sRGB. A WebP with no profile is sRGB by definition."""
    if kind == "PNG":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"sRGB", b"\0")
        return {"pnginfo": chunks}
    if kind == "JPEG":
        profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
        struct.pack_into("!6H", profile, 24, 2000, 1, 1, 0, 0, 0)  # Its date would tell when this ran.
        return {"icc_profile": bytes(profile)}
    return {}
