"""Where a job runs. A new runner is a file here, and a line in `_RUNNERS`. Only the one in use is imported."""

from pkgutil import resolve_name

from shardwise.config import Config
from shardwise.pipelines.runners.runner import Runner

_RUNNERS = {"direct": "direct:DirectRunner", "dataflow": "dataflow:DataflowRunner", "flink": "flink:FlinkRunner"}


def runner_for(config: Config) -> Runner:
    runner: type[Runner] = resolve_name(f"{__name__}.{_RUNNERS[config.runner]}")
    return runner(config)
