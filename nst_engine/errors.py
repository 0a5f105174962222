"""The errors that the engine raises. Each message is fit to show to a user."""


class EngineError(Exception):
    """Base class of everything that the engine raises on purpose."""


class ImageError(EngineError):
    """A file cannot be used as a picture. `reason` completes a sentence that starts with its name."""

    def __init__(self, reason: str, name: str = "The file") -> None:
        super().__init__(reason, name)
        self.reason = reason
        self.name = name

    def __str__(self) -> str:
        return f"{self.name} {self.reason}."


class RequestError(EngineError, ValueError):
    """The parts of a request do not go together."""


class SetupError(EngineError):
    """The weights or the device cannot be had."""


class RenderError(EngineError):
    """The optimization failed, so there is no picture."""


class Cancelled(EngineError):
    """The caller asked for the render to stop."""


class NotFinite(RenderError):
    """The loss overflowed, or was not a number."""
