import os
from pathlib import Path

import pytest

from bot.config import load_config
from bot.errors import StartupError
from tests.host import clean_environment


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".env"


@pytest.mark.parametrize(
    "text",
    [
        "DISCORD_TOKEN=abc.def",
        "\ufeffDISCORD_TOKEN=abc.def\r\n",
        '# mine\nexport DISCORD_TOKEN = " abc.def "  # secret\nOTHER=1\nIMPASTO_WEIGHTS=\n',
    ],
)
def test_the_token_is_read_however_the_file_was_saved(env_file, text):
    env_file.write_bytes(text.encode())

    config = load_config()

    assert config.token.get_secret_value() == "abc.def"
    assert "abc.def" not in repr(config)
    assert config.weights is None


def test_the_environment_wins_over_the_file(env_file, monkeypatch):
    env_file.write_text("IMPASTO_DEVICES=cpu\nIMPASTO_DATA_DIR=~/pictures")
    monkeypatch.setenv("IMPASTO_DEVICES", "CUDA:0, cuda:1")

    config = load_config()

    assert config.device_names == ["cuda:0", "cuda:1"]
    assert config.data_dir == Path.home() / "pictures"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("DISCORD_TOKEN=abc".encode("utf-16"), "not UTF-8"),
        (b"IMPASTO_DISCORD_API=localhost", "IMPASTO_DISCORD_API is not valid"),
    ],
)
def test_a_bad_file_gets_a_message_with_the_cause(env_file, data, cause):
    env_file.write_bytes(data)

    with pytest.raises(StartupError, match=cause):
        load_config()
