"""The local runner: the engine behind Beam's DirectRunner, built directly because that one first tries a download."""

import logging
import os
import shlex
import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions
from apache_beam.portability.api import beam_provision_api_pb2
from apache_beam.runners.portability.fn_api_runner import fn_runner
from apache_beam.runners.portability.portable_runner import JobServiceHandle
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from shardwise.beam_internals import servers_on_loopback
from shardwise.cores import available_cores
from shardwise.pipelines import worker
from shardwise.pipelines.runners.runner import Runner

# Beam advises against several in-memory workers, which are threads, because Python code holds the GIL. The scanner
# and the sketches release it, and threads share one import of Beam.
logging.getLogger(fn_runner.__name__).addFilter(lambda record: "direct_num_workers is not equal" not in str(record.msg))


class DirectRunner(Runner):
    """Its workers are threads, which need no socket. Only Beam's own flag makes them processes."""

    def flags(self) -> list[str]:
        return [f"--direct_num_workers={self.config.workers or available_cores()}"]

    def pipeline(self) -> beam.Pipeline:
        direct, environment = self.options.view_as(DirectOptions), None
        if direct.direct_running_mode == "multi_processing":
            environment = SubprocessSDKEnvironment.from_command_string(_worker_command())
            direct.direct_running_mode = "in_memory"  # Or Beam would replace the environment with its own.
        # Without provision info, worker processes would not get the options.
        options = JobServiceHandle.encode_pipeline_options(self.options.get_all_options())
        provision = fn_runner.ExtendedProvisionInfo(beam_provision_api_pb2.ProvisionInfo(pipeline_options=options))
        runner = fn_runner.FnApiRunner(default_environment=environment, provision_info=provision)
        return beam.Pipeline(runner=runner, options=self.options)

    def run(self, pipeline: beam.Pipeline) -> None:
        with servers_on_loopback():
            super().run(pipeline)


def _worker_command() -> str:
    """A worker imports from where the launcher does. Without -P, Python would put the working directory first."""
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return shlex.join(["env", f"PYTHONPATH={path}", sys.executable, "-P", "-m", worker.__name__])
