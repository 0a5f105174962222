#!/usr/bin/env python3
"""Run Impasto from a checkout, with nothing installed but Python.

python3 run.py ARGS            make or refresh .venv, then run `impasto ARGS`
python3 run.py test [ARGS]     the same with the development tools, then run `pytest ARGS`
"""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(extras: list[str]) -> None:
    """Install the project with these extras, unless that was done since pyproject.toml last changed."""
    fingerprint = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [VENV / f"installed-{extra}" for extra in extras]
    if PYTHON.exists() and all(stamp.exists() and stamp.read_text() == fingerprint for stamp in stamps):
        return
    print("Installing into .venv. The first time takes a few minutes.", file=sys.stderr, flush=True)
    if not PYTHON.exists() or subprocess.run([PYTHON, "-m", "pip", "-V"], capture_output=True).returncode:
        require([sys.executable, "-m", "venv", "--clear", str(VENV)], "Python could not make .venv")
    project = f".[{','.join(extras)}]"
    require([str(PYTHON), "-m", "pip", "install", "--editable", project], "pip could not install Impasto")
    for stamp in stamps:
        stamp.write_text(fingerprint)


def require(command: list[str], failure: str) -> None:
    # Standard output is left to the command that was asked for, which may print JSON.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"{failure}. The reason is above.")


def main(arguments: list[str]) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Impasto needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        prepare(["phone", "dev", "ray"])
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        prepare(["phone"])
        command = [str(PYTHON), "-P", "-m", "bot", *arguments]
    if os.name == "nt":  # Windows has no exec. Ctrl-C reaches the child by itself.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
