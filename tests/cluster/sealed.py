"""A Ray cluster on loopback, in a network namespace with no route out.

Ray contacts cloud-metadata addresses and a statistics host as it starts, whatever it is told. So nothing
here starts it anywhere else.
"""

import asyncio
import fcntl
import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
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
    def __init__(self):
        self._nodes = []

    async def add_node(self, *flags):
        """Returns its main process, once it has joined."""
        head = not any(node.returncode is None for node in self._nodes)
        role = ["--head", f"--port={PORT}", "--include-dashboard=false", "--disable-usage-stats"]
        role = [*role, f"--temp-dir={os.environ['HOME']}"] if head else [f"--address={ADDRESS}"]
        fixed = ["--block", '--resources={"TPU": 0}', "--num-gpus=0", f"--object-store-memory={2**27}"]
        node = await asyncio.create_subprocess_exec(
            sys.executable, "-u", "-m", "ray.scripts.scripts", "start", *role, *fixed, *flags,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
        self._nodes.append(node)
        await asyncio.wait_for(node.stdout.readuntil(b"Ray runtime started"), 120)
        return psutil.Process(node.pid)

    async def kill(self, node):
        """As a power cut would."""
        for process in [*node.children(recursive=True), node]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        await next(each for each in self._nodes if each.pid == node.pid).wait()

    async def close(self):
        for node in [node for node in self._nodes if node.returncode is None]:
            await self.kill(psutil.Process(node.pid))


@asynccontextmanager
async def ray_cluster():
    """It has no nodes yet. This process's environment becomes one that can join it."""
    assert is_inside()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    assert [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"]
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(
            HOME=home,
            HF_HOME=HF_HOME,
            HF_HUB_OFFLINE="1",
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
        )
        cluster = Cluster()
        try:
            yield cluster
        finally:
            await cluster.close()
