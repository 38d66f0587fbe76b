"""Applies an audit's fix.yaml with the command that it prints."""

import re
import shlex

from shardwise.outputs.report.fix_config import FixConfig
from tests.support.running import result_of, shardwise


def write_fix(inputs, folder, **settings):
    """As an audit would, but without Beam. Returns the file and the command, which is None if no step is safe."""
    result, path = result_of(inputs, **settings), folder / "fix.yaml"
    fixes = FixConfig(result.problems, result.context)
    path.write_text(fixes.text())
    return path, (safe := fixes.safe_fix()) and safe.line(str(path))


def run_fix(inputs, folder, uncomment=False, **settings):
    """In the current folder, which is `folder`. Returns the folder that the command wrote."""
    path, command = write_fix(inputs, folder, **settings)
    if uncomment:
        header, steps = path.read_text().split("\nformat_version: 1", 1)
        steps = re.sub(r"(?m)^( *)# (?!.* Left out, because |[a-z]+-[a-z]+: )", r"\1", steps)
        path.write_text(f"format_version: 1{steps}")
        command = header.splitlines()[1].removeprefix("#")
    return run_command(command, folder)


def run_command(command, folder):
    program, *arguments = shlex.split(command)
    ran = shardwise(*arguments)
    assert (program, ran.status in (0, 1)) == ("shardwise", True), ran.err
    return folder / arguments[arguments.index("--out") + 1]
