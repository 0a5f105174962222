"""The host that attachments are downloaded from."""

import secrets
import time
from urllib.parse import quote

from aiohttp import web

from .clock import snowflake

STICKER_FORMATS = {"png": (1, "png"), "apng": (2, "png"), "lottie": (3, "json"), "gif": (4, "gif")}


class Cdn:
    def __init__(self, discord):
        self._discord = discord
        self._files = {}
        self._by_name = {}

    def publish(self, filename, data):
        """Return an attachment object. With no data, its URL gives 404."""
        id, now, signature = str(snowflake()), int(time.time()), secrets.token_hex(32)
        self._files[id, signature] = data
        url = (
            f"{self._discord.origin}/attachments/{self._discord.channel.id}/{id}/{quote(filename, safe='')}"
            f"?ex={now + 86400:x}&is={now:x}&hm={signature}&"
        )
        return {"id": id, "filename": filename, "size": len(data or b""), "url": url, "proxy_url": url}

    def download(self, request):
        data = self._files.get((request.path["attachment_id"], request.query.get("hm")))
        if data is None:
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=data)

    def emoji(self, name, data, animated=False):
        """Return the text that shows a new custom emoji in a message."""
        id = snowflake()
        self._by_name[f"{id}.{'webp' if animated else 'png'}"] = data
        return f"<{'a' if animated else ''}:{name}:{id}>"

    def sticker(self, name, data, format):
        """Return a new sticker, as a message's `sticker_items` list it."""
        id, (number, extension) = snowflake(), STICKER_FORMATS[format]
        self._by_name[f"{id}.{extension}"] = data
        return {"id": str(id), "name": name, "format_type": number}

    def expression(self, request):
        """Serve an emoji or a sticker."""
        data = self._by_name.get(request.path["filename"])
        return web.Response(status=404) if data is None else web.Response(body=data)

    def avatar(self, request):
        return web.Response(body=self._discord.avatars[request.path["user_id"]])
