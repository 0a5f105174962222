"""Fetching a model's weights from the Hugging Face hub, and checking them."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

from nst_engine.errors import SetupError

log = logging.getLogger(__name__)

FILE_NAME = "model.safetensors"
LONGEST_WAIT = 86_400  # seconds. The hub's client overflows on an HF_HUB_ETAG_TIMEOUT of some weeks.


def fetch_weights(repository: str, label: str, setting: str, is_whole: Callable[[Path], bool]) -> Path:
    """Return the file in the hub's cache, which is downloaded if it is missing or damaged.

    Raises `SetupError`, with the advice to get it by hand and name it in `setting`.
    """
    by_hand = f"get {FILE_NAME} from https://huggingface.co/{repository} and name it with {setting}"
    found = try_to_load_from_cache(repository, FILE_NAME)
    if isinstance(found, str) and is_whole(Path(found)):
        return Path(found)
    for afresh in (isinstance(found, str), True):
        if afresh:
            log.warning("The %s weights are damaged, and are being downloaded again.", label)
        try:
            path = download(repository, afresh)
        except Exception as error:  # The hub's client passes on the errors of whichever transport it uses.
            raise SetupError(
                f"The {label} weights could not be downloaded ({type(error).__name__}). "
                f"Check the connection and the disk, or {by_hand}."
            ) from error
        if is_whole(path):
            return path
    raise SetupError(f"The {label} weights came damaged twice. Check any proxy, or {by_hand}.")


def download(repository: str, afresh: bool = False) -> Path:
    """Return a model's file in the hub's cache, unchecked."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    return Path(hf_hub_download(repository, FILE_NAME, force_download=afresh))


def has_hash(sha256: str, path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256
