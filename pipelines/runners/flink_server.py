"""Beam's job server for Flink, started for one job."""

import os
from pathlib import Path
from typing import Any

from apache_beam.options.pipeline_options import FlinkRunnerOptions
from apache_beam.runners.portability import flink_runner

from shardwise.pipelines.runners.loopback import java_prefix


class OwnJobServer(flink_runner.FlinkRunner):
    """Beam's own runner leaves the JVM to an exit handler, so a program would gather one for each job that it runs."""

    _server: Any = None

    def default_job_server(self, options: Any) -> Any:
        flink = options.view_as(FlinkRunnerOptions)
        flink.flink_master = self.add_http_scheme(flink.flink_master)
        if flink.flink_submit_uber_jar and flink.flink_master not in flink_runner.MAGIC_HOST_NAMES:
            return super().default_job_server(options)  # It starts no Java.
        is_ours_to_size = flink.flink_master == "[local]" and "FLINK_CONF_DIR" not in os.environ
        self._server = _Embedded(options) if is_ours_to_size else _OnLoopback(options)
        return self._server

    def stop(self) -> None:
        if self._server is not None:
            self._server.stop()


class _OnLoopback(flink_runner.FlinkJarJobServer):
    """Only the launcher and workers on its machine connect to it, and it would run a job for anyone."""

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self._prefix = java_prefix()

    def subprocess_cmd_and_endpoint(self) -> tuple[list[Any], str]:
        command, endpoint = super().subprocess_cmd_and_endpoint()
        return [*self._prefix, *command], endpoint


class _Embedded(_OnLoopback):
    """Sizes the embedded cluster for its parallelism. With Flink's defaults, a job fails on a machine of many cores."""

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self._slots = options.view_as(FlinkRunnerOptions).parallelism

    def java_arguments(self, *given: Any) -> list[Any]:
        network = f"{64 + self._slots**2}m"  # Each shuffle has buffers for every pair of slots.
        settings = {
            **dict.fromkeys(("jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address"), "localhost"),
            "taskmanager.memory.segment-size": "8kb",
            "taskmanager.memory.network.min": network,
            "taskmanager.memory.network.max": network,
            "taskmanager.memory.managed.size": f"{256 * self._slots}m",
        }
        folder = self.local_temp_dir(prefix="conf")
        Path(folder, "flink-conf.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
        return [*super().java_arguments(*given), "--flink-conf-dir", folder]
