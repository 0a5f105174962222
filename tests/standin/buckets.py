"""Rate limits, at the figures that people have reported: Discord publishes none."""

import time

from .errors import Refusal

TOKEN_LIMIT = (5, 2.0)  # requests, seconds
CHANNEL_LIMIT = (5, 5.0)


class Buckets:
    def __init__(self):
        self.enforced = False
        self.exceeded = 0
        self._windows = {}  # key -> (when it resets, requests left)

    def spend(self, request):
        """Count a request, and return the headers for its answer, or raise a 429."""
        if not self.enforced or request.kind in (None, "download", "callback"):
            return {}
        key = request.call or (request.kind, request.path["channel_id"])
        (limit, seconds), now = TOKEN_LIMIT if request.call else CHANNEL_LIMIT, time.monotonic()
        resets, left = self._windows.get(key, (0, 0))
        if now >= resets:
            resets, left = now + seconds, limit
        if not left:
            self.exceeded += 1
            raise Refusal(429, 0, "You are being rate limited.", retry_after=resets - now)
        self._windows[key] = resets, left - 1
        return {
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(left - 1),
            "X-RateLimit-Reset-After": f"{resets - now + 0.001:.3f}",
            "X-RateLimit-Bucket": request.kind,
        }
