"""WSInfer, in an environment of its own that borrows this one's PyTorch."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path

from benchmarks.peers import FOLDER
from benchmarks.slides import KEPT

VERSION = "0.6.1"
HOME = KEPT / "wsinfer"
SETTINGS = ("2,0", "4,0", "4,1", "8,1", "32,1")  # batch size and reading workers


def _python() -> Path:
    python, installed = HOME / "bin" / "python", HOME / "installed"
    if not installed.exists():
        venv.create(HOME, symlinks=True)
        (packages,) = HOME.glob("lib/*/site-packages")
        (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))
        command = [str(python), "-m", "pip", "install", "--quiet", f"wsinfer=={VERSION}", "zarr<3"]
        subprocess.run(command, check=True, capture_output=True)
        installed.touch()
    return python


def run_wsinfer(slide: Path, torchscript: Path, *settings: str) -> list[dict[str, float]]:
    command = [_python(), FOLDER / "wsinfer_run.py", slide, torchscript, *settings]
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return list(json.loads(done.stdout))
