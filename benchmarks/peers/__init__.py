"""The tools that Coverslip is measured against, under its own web server and without sign-in."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devtools.waiting import eventually, free_port

FOLDER = Path(__file__).parent


def install_scripts() -> None:
    if not (FOLDER / "node_modules").exists():
        command = ["npm", "ci", "--ignore-scripts", "--silent"]
        subprocess.run(command, cwd=FOLDER, check=True)


@contextmanager
def peer_server(slide: Path, static_folder: Path = FOLDER) -> Iterator[int]:
    """Yields its port. Each one starts with empty caches."""
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.peers.server", str(port), str(static_folder)]

    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, env=os.environ | {"PEER_SLIDE": str(slide)}) as server:
        try:
            eventually(is_listening)
            yield port
        finally:
            server.terminate()
