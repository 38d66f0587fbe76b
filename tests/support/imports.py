"""What a new process imports in order to read records."""

import json
import subprocess
import sys

_SCRIPT = """
import json, sys
import shardwise
from shardwise.pipelines import cli

for data in sys.argv[1:]:
    assert cli.run(["query", "SELECT sum(x) FROM records", data]) == 0
    assert cli.run(["head", data, "--where", "x = 2 AND _split = 'all'"]) == 0
    assert shardwise.read(data).read_all()["x"].to_pylist() == [1, 2]
print(json.dumps([name for name in ("apache_beam", "tensorflow", "tfx_bsl") if name in sys.modules]))
"""


def heavy_imports_of_reading(*inputs):
    """Runs `query`, `head` and `read` on each input, which must have two records, in which x is 1 and 2."""
    done = subprocess.run(
        [sys.executable, "-c", _SCRIPT, *map(str, inputs)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
