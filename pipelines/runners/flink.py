"""Apache Flink, embedded or on a cluster, through a job server that lives as long as the job."""

import io
import json
import logging
import os
import re
import shutil
import urllib.parse
import urllib.request
from collections.abc import Iterable
from contextlib import nullcontext, redirect_stderr, suppress

import apache_beam as beam
from apache_beam.options.pipeline_options import FlinkRunnerOptions, JobServerOptions, PortableOptions
from apache_beam.runners.portability import flink_runner

from shardwise import storage
from shardwise.beam_internals import servers_on_loopback
from shardwise.config import Config
from shardwise.cores import available_cores
from shardwise.errors import ShardwiseError
from shardwise.pipelines.runners.beam_options import NO_PIP_FREEZE, as_flags
from shardwise.pipelines.runners.failures import failure
from shardwise.pipelines.runners.flink_jar import job_server_jar
from shardwise.pipelines.runners.flink_paths import look_for, witnesses
from shardwise.pipelines.runners.flink_server import OwnJobServer
from shardwise.pipelines.runners.runner import Runner

# Flink's serializers reach into packages that Java 17 closes. Java 8 has no such option, and is told to ignore it.
_JAVA_OPTIONS = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "nio", "util")),
]

# Beam passes on only the root cause, which depends on who first misses the task manager: the job manager, or a peer.
_LOST_TASK_MANAGER = re.compile(
    r"TaskManager with id \S+ +(is no longer reachable|timed out)|The TaskExecutor is shutting down"
    r"|(Connection unexpectedly closed by remote|Lost connection to) task manager '[^']*'"
)


class FlinkRunner(Runner):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._flink = self.options.view_as(FlinkRunnerOptions)
        self._portable = self.options.view_as(PortableOptions)
        self._master = flink_runner.FlinkRunner.add_http_scheme(self._flink.flink_master)
        self._is_embedded = self._master in flink_runner.MAGIC_HOST_NAMES
        if not self._portable.environment_type:
            if not self._is_embedded and urllib.parse.urlsplit(self._master).hostname not in ("localhost", "127.0.0.1"):
                raise ShardwiseError(
                    f"The cluster at {self._master} needs Python workers that have Shardwise. "
                    "In a config, set worker_pool or image under `flink:`."
                )
            self._portable.environment_type = "LOOPBACK"
        if self._is_embedded and self._flink.parallelism < 1:
            self._flink.parallelism = available_cores()
        self._to_share: list[str] = []  # The local paths that workers elsewhere will use.

    def flags(self) -> list[str]:
        settings = self.config.flink
        values = {
            "flink_master": settings.master or "[local]",
            "flink_job_server_jar": settings.job_server_jar and os.path.expanduser(settings.job_server_jar),
            "parallelism": self.config.workers,
            "environment_type": "EXTERNAL" if settings.worker_pool else settings.image and "DOCKER",
            "environment_config": settings.worker_pool or settings.image,
            "job_server_java_launcher": _java(),
            # With pipelined exchanges, the graph of --state, whose branches join again, can deadlock.
            "execution_mode_for_batch": self.config.state and "BATCH_FORCED",
        }
        return [NO_PIP_FREEZE, *as_flags(values), *(f"--job_server_jvm_property={option}" for option in _JAVA_OPTIONS)]

    def preflight(self, paths: Iterable[str]) -> None:
        if self._portable.environment_type != "LOOPBACK":
            self._to_share += [path for path in paths if not storage.is_remote(path)]
        if self._portable.job_endpoint:  # The user runs a job server, which knows its own cluster.
            return
        if not shutil.which(self.options.view_as(JobServerOptions).job_server_java_launcher):
            raise ShardwiseError("Flink needs Java, and none was found. Install Java 11 or 17, or set JAVA_HOME.")
        version = self._flink.flink_version if self._is_embedded else _cluster_version(self._master)
        if jar := self._flink.flink_job_server_jar:
            if "://" not in jar and not os.path.isfile(jar):
                raise ShardwiseError(f"There is no job server at {jar}.")
        elif version in FlinkRunnerOptions.PUBLISHED_FLINK_VERSIONS:
            self._flink.flink_job_server_jar = job_server_jar(version)
        else:
            known = ", ".join(FlinkRunnerOptions.PUBLISHED_FLINK_VERSIONS)
            raise ShardwiseError(f"The cluster runs Flink {version}, but Beam {beam.__version__} supports {known}.")

    def pipeline(self) -> beam.Pipeline:
        return beam.Pipeline(runner=OwnJobServer(), options=self.options)

    def run(self, pipeline: beam.Pipeline) -> None:
        # Workers in this process print tracebacks even when a job succeeds, so they are shown only with Beam's logs.
        is_wanted = logging.getLogger("apache_beam").isEnabledFor(logging.ERROR)
        with servers_on_loopback(), nullcontext() if is_wanted else redirect_stderr(io.StringIO()):
            if self._to_share:
                with witnesses(self._to_share) as witnessed:
                    look_for(looking := self.pipeline(), witnessed)
                    self._run(looking)
            self._run(pipeline)

    def _run(self, pipeline: beam.Pipeline) -> None:
        result = None
        try:
            result = pipeline.run()
            result.wait_until_finish()
        except RuntimeError as error:
            raise _failure(str(error)) from None
        except KeyboardInterrupt:
            if result is not None:
                with suppress(Exception):  # Ctrl-C may have ended the job server already.
                    result.cancel()
            raise
        finally:
            pipeline.runner.stop()


def _failure(text: str) -> ShardwiseError:
    if lost := _LOST_TASK_MANAGER.search(text):
        return ShardwiseError(
            f"The Flink job lost a task manager ({lost[0]}). Run it again."
            " To have Flink retry by itself, set `restart-strategy.type: fixed-delay` on the cluster."
        )
    return failure("The Flink job", text)


def _java() -> str | None:
    return shutil.which("java", path=f"{os.environ['JAVA_HOME']}/bin") if "JAVA_HOME" in os.environ else None


def _cluster_version(master: str) -> str:
    """The request also checks the address. Flink's client would retry a bad one for minutes."""
    try:
        # Flink's client uses no proxy, so neither does this.
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{master}/v1/config", timeout=10
        ) as reply:
            return ".".join(json.load(reply)["flink-version"].split(".")[:2])
    except (OSError, ValueError, KeyError) as error:
        reason = getattr(error, "reason", error)
        raise ShardwiseError(f"No Flink cluster answers at {master}: {reason}. Give its REST address.") from None
