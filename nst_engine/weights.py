"""Fetching, checking and reading the VGG-16 weights."""

import hashlib
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open
from torch import Tensor

from nst_engine.errors import SetupError
from nst_engine.vgg import LAYERS

REPOSITORY = "timm/vgg16.tv_in1k"
FILE_NAME = "model.safetensors"
SHA256 = "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"


def default_weights() -> Path:
    """The default weights in the Hugging Face cache. The network is used only if they are not there yet."""
    found = try_to_load_from_cache(REPOSITORY, FILE_NAME)
    try:
        path = Path(found if isinstance(found, str) else hf_hub_download(REPOSITORY, FILE_NAME))
    except Exception as error:  # The hub's client passes on the errors of whichever transport it uses.
        raise SetupError(
            f"The VGG-16 weights could not be downloaded ({type(error).__name__}). Check the connection, "
            f"or get {FILE_NAME} from https://huggingface.co/{REPOSITORY} and name it with --weights "
            "or IMPASTO_WEIGHTS."
        ) from error
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise SetupError(f"The weights at {path.resolve()} are damaged. Delete that file and try again.")
    return path


def load_convolutions(path: Path | None = None) -> list[tuple[Tensor, Tensor]]:
    """The weight and bias of each layer in `LAYERS`. The classifier, most of the file, is not read."""
    path = path or default_weights()
    convolutions = []
    try:
        with safe_open(path, "pt") as file:
            for layer in LAYERS:
                weight, bias = (file.get_tensor(f"{layer.key}.{part}") for part in ("weight", "bias"))
                if weight.shape != (layer.outputs, layer.inputs, 3, 3):
                    raise SetupError(f"{path} does not hold VGG-16: {layer.key} has the wrong shape.")
                if not (weight.isfinite().all() and bias.isfinite().all()):
                    raise SetupError(f"{path} is damaged: {layer.key} holds numbers that are not finite.")
                convolutions.append((weight.float(), bias.float()))
    except (OSError, SafetensorError) as error:
        raise SetupError(f"{path} cannot be read as VGG-16 in safetensors format: {error}") from error
    return convolutions
