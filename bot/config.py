"""The host's settings, from the environment or `.env`."""

import logging
import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError, WebsocketUrl
from pydantic_settings import BaseSettings, DotEnvSettingsSource, SettingsConfigDict
from yarl import URL

from bot.errors import StartupError
from nst_engine.spec.layers import Network

log = logging.getLogger(__name__)


def _host_path(path: Path) -> Path:
    if any(character < " " for character in str(path)):
        raise ValueError("between double quotes, a backslash starts an escape. Use single quotes, or none")
    return path.expanduser().absolute()


HostPath = Annotated[Path, AfterValidator(_host_path)]

CLIP_SECONDS = 15
DISCORD_API = HttpUrl("https://discord.com/api/v10")
DISCORD_CDN = URL("https://cdn.discordapp.com")


def _plain_name(name: str) -> str:
    return name.strip().lower().replace("-", "")


def _joinable(address: str) -> str:
    if "://" in address or address == "local":
        raise ValueError("join this machine to the cluster with `ray start`, and give the head's HOST:PORT")
    return address


class Config(BaseSettings):
    """The host's settings, which docs/hosting.md describes."""

    model_config = SettingsConfigDict(
        env_prefix="IMPASTO_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    token: SecretStr | None = Field(default=None, validation_alias="DISCORD_TOKEN")
    data_dir: HostPath = Field(
        default_factory=lambda: platformdirs.user_data_path("impasto", appauthor=False)
    )
    devices: str = "auto"
    network: Annotated[Network, BeforeValidator(_plain_name)] = Network.VGG16
    weights: HostPath | None = None
    segmenter_weights: HostPath | None = None
    ray_address: Annotated[str, AfterValidator(_joinable)] | None = None
    metrics_port: int | None = Field(default=None, ge=1, le=65535)
    metrics_host: str = "127.0.0.1"
    log_level: Annotated[Literal["debug", "info", "warning"], BeforeValidator(_plain_name)] = "info"
    keep_days: int = Field(default=30, ge=1)
    member_megabytes: int = Field(default=1000, ge=1)
    clip_seconds: int = Field(default=CLIP_SECONDS, ge=1, le=60)
    privacy_url: HttpUrl | None = None
    discord_api: HttpUrl = DISCORD_API
    discord_avatars: HttpUrl | None = None
    discord_gateway: WebsocketUrl = WebsocketUrl("wss://gateway.discord.gg/")

    @property
    def device_names(self) -> list[str]:
        return self.devices.lower().replace(",", " ").split() or ["auto"]

    @property
    def avatar_origin(self) -> URL:
        """Where avatars are fetched from. Unlike an attachment, one comes with no address of its own."""
        usual = DISCORD_CDN if self.discord_api == DISCORD_API else self.discord_api
        return URL(str(self.discord_avatars or usual)).origin()


def load_config() -> Config:
    """Read the settings, and warn of misspelt ones. Raises `StartupError` if one is not valid."""
    try:
        config = Config()
    except UnicodeDecodeError as error:
        raise StartupError("The .env file is not UTF-8 text. Save it again as UTF-8.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        why = fault["msg"].removeprefix("Value error, ")
        raise StartupError(f"IMPASTO_{str(fault['loc'][0]).upper()} is not valid: {why}.") from None
    _warn_of_unknown_names()
    return config


def _warn_of_unknown_names() -> None:
    known = [f"IMPASTO_{name.upper()}" for name in Config.model_fields if name != "token"]
    written = {name.upper() for name in (*os.environ, *DotEnvSettingsSource(Config).env_vars)}
    for name in sorted(written - {*known}):
        if name.startswith("IMPASTO_") and not name.startswith("IMPASTO_TEST_"):
            log.warning(
                "%s is not a setting, and is ignored. The nearest is %s.",
                name,
                *get_close_matches(name, known, 1, 0),
            )
