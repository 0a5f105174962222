"""A Ray cluster on loopback, in a network namespace with no route out.

Ray contacts cloud-metadata addresses and a statistics host as it starts, whatever it is told. So nothing
here starts it anywhere else.
"""

import fcntl
import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from huggingface_hub.constants import HF_HOME

INSIDE = "SEALED_IN_A_NAMESPACE"
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
PORT = 6379
ADDRESS = f"127.0.0.1:{PORT}"
SET_FLAGS, UP = 0x8914, 1


def can_seal():
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run([*UNSHARE, "true"], capture_output=True).returncode
    )


def sealed(*arguments):
    """The command that runs Python with these arguments in there. Every process ends when that does."""
    return [*UNSHARE, "env", f"{INSIDE}=1", "sh", "-c", '"$@"; exit', "sh", sys.executable, *arguments]


def is_inside():
    return bool(os.environ.get(INSIDE))


class Cluster:
    """Through Ray's own helper, since `ray start` will not join a second node that is held to loopback."""

    def __init__(self):
        from ray import cluster_utils  # It reads the environment as it loads.

        self._ray = cluster_utils.Cluster()

    def add_node(self, cpus):
        """The first is the head. Returns the node's processes."""
        head = {"gcs_server_port": PORT, "include_dashboard": False}
        node = self._ray.add_node(
            num_cpus=cpus,
            resources={"TPU": 0},
            object_store_memory=2**27,
            **{} if self._ray.head_node else head,
        )
        return [psutil.Process(info.process.pid) for infos in node.all_processes.values() for info in infos]


def family(processes):
    return [*(child for process in processes for child in process.children(recursive=True)), *processes]


def cut_power(node):
    for process in family(node):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def ray_cluster():
    """It has no nodes yet. This process's environment becomes one that can join it, and its end ends them."""
    assert is_inside()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    assert [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"]
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(
            HOME=home,
            RAY_TMPDIR=home,
            HF_HOME=HF_HOME,
            HF_HUB_OFFLINE="1",
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
        )
        yield Cluster()
