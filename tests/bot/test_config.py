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
        (b'IMPASTO_DATA_DIR="C:\\new\\bot"', "Use single quotes"),
        (b"IMPASTO_RAY_ADDRESS=ray://head:10001", "HOST:PORT"),
    ],
)
def test_a_bad_file_gets_a_message_with_the_cause(env_file, data, cause):
    env_file.write_bytes(data)

    with pytest.raises(StartupError, match=cause):
        load_config()


def test_a_misspelt_setting_is_pointed_out(env_file, caplog):
    env_file.write_text("IMPASTO_DEVICE=cuda\nIMPASTO_NETWORK=VGG-19\nOTHER=1")

    assert load_config().network == "vgg19"
    assert caplog.messages == [
        "IMPASTO_DEVICE is not a setting, and is ignored. The nearest is IMPASTO_DEVICES."
    ]
