"""A job that is called from Python prints nothing of TensorFlow's."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.support.faults import SCHEMA, SPEC
from tests.support.media import image
from tests.support.records import example, write_shard


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["schema='schema.pbtxt'", "spec='spec.py', decode=True"])
def test_tensorflow_loads_quietly(tmp_path, setting):
    picture = image(np.random.default_rng(0), "PNG")
    write_shard(tmp_path / "data/a", [example(id=row, age=row, image=picture[: -40 * row or None]) for row in range(2)])
    (tmp_path / "schema.pbtxt").write_text(SCHEMA)
    (tmp_path / "spec.py").write_text(SPEC)
    code = f"""
import os, sys, shardwise.pipelines
shardwise.pipelines.audit('data', 'audit', shardwise.Config({setting}))
print('tensorflow' in sys.modules, 'TF_CPP_MIN_LOG_LEVEL' in os.environ)
"""
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("TF_", "GRPC_", "PYTHONWARN"))}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=plain, capture_output=True, timeout=300)
    assert (done.stderr.decode(), done.stdout) == ("", b"True False\n")
