"""Makes Python environments apart from the checkout, with the fetched wheels as their only index."""

import os
import shutil
import subprocess
import sys

from tests.runners.services import FETCHED
from tests.support.running import ROOT

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(FETCHED / "wheels")}
# The tests build the scanner half a dozen times.
OFFLINE |= {"CC": "ccache cc", "CXX": "ccache c++", "CCACHE_DIR": str(FETCHED / "ccache"), "CCACHE_NOHASHDIR": "1"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=os.environ | OFFLINE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_checkout(folder):
    """What a clone would hold if all were committed."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def with_requirements(folder):
    """A new environment that sees the requirements that plain pip installed, which saves minutes, but no Shardwise."""
    run(sys.executable, "-m", "venv", folder)
    (packages,), (shared,) = folder.glob("lib/*/site-packages"), FETCHED.glob("plain/lib/*/site-packages")
    (packages / "requirements.pth").write_text(f"{shared}\n")
    return folder / "bin"


def with_only(package, folder):
    """A new environment that has this package and what it requires."""
    uv = os.path.join(os.path.dirname(sys.executable), "uv")
    run(uv, "venv", "--python", sys.executable, folder)
    index = ["--offline", "--no-index", "--find-links", FETCHED / "wheels"]
    run(uv, "pip", "install", "--python", folder / "bin/python", *index, package)
    return folder / "bin"
