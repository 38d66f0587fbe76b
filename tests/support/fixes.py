"""Runs a finding's fix as it is printed."""

import itertools
import shlex
import textwrap

from tests.support.running import shardwise


def run_fix(finding, folder):
    """In the current folder, which is `folder`. Returns the folder that the fix's command wrote."""
    runs = itertools.groupby(finding.fix.split("\n"), lambda line: line.startswith("  "))
    *configs, command = [textwrap.dedent("\n".join(lines)) for is_code, lines in runs if is_code]
    for config in configs:
        (folder / "fix.yaml").write_text(config)
    program, *arguments = shlex.split(command)
    ran = shardwise(*arguments)
    assert (program, ran.status in (0, 1)) == ("shardwise", True), ran.err
    return folder / arguments[arguments.index("--out") + 1]
