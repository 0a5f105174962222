"""The ways a request is turned down."""

from aiohttp import web

RETRY_AFTER = 0.05


class Refusal(Exception):
    """An error reply that a correct bot can meet."""

    def __init__(self, status, code, reason, retry_after=RETRY_AFTER):
        super().__init__(reason)
        self.retry_after = retry_after
        self.status = status
        self.code = code

    @property
    def kills_token(self):
        return self.status == 401 or self.code in (10015, 10062, 50027)

    def response(self):
        body = {"code": self.code, "message": str(self)}
        if self.status != 429:
            return reply(body, self.status)
        # Without Via, discord.py takes a 429 for a ban and does not retry.
        headers = {"Via": "1.1 google", "Retry-After": "1"}
        return reply(body | {"retry_after": self.retry_after, "global": False}, 429, headers)


class Violation(Refusal):
    """An error reply that only a faulty bot meets."""

    def __init__(self, reason, status=400, code=50035):
        super().__init__(status, code, reason)


def reply(body, status=200, headers=None):
    if body is None:
        return web.Response(status=204, headers=headers)
    response = web.json_response(body, status=status, headers=headers)
    response.charset = None  # discord.py only parses a bare application/json.
    return response
