"""Runs the examples of a docs page as they are typed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.running import ROOT


def blocks(page, *languages):
    text = (ROOT / page).read_text()
    return [
        block
        for block in re.findall(r"^```([\w ]+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        if block[0] in languages
    ]


def run_page(page, folder):
    """Runs the shell and Python blocks in order, and returns what they print."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = ""
    for language, code in blocks(page, "sh", "python"):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
        printed += done.stdout
    return printed
