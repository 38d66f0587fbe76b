"""Runs the examples of a docs page as they are typed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.running import ROOT

_BLOCK = re.compile(r"^```([\w ]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    """Each block's language and text. With no languages, all the blocks."""
    return [block for block in _BLOCK.findall((ROOT / page).read_text()) if block[0] in languages or not languages]


def anchors(path):
    """The fragments that lead somewhere in a page, as GitHub makes them."""
    text = _BLOCK.sub("", path.read_text())
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    made = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {*made, *re.findall(r'<a id="(.*?)"', text)}


def run_block(language, code, folder):
    """Runs shell or Python code that must succeed, and returns what it prints."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def run_page(page, folder):
    """Runs the shell and Python blocks in order, and returns what they print."""
    return "".join(run_block(language, code, folder) for language, code in blocks(page, "sh", "python"))
