"""The local runner: the engine behind Beam's DirectRunner, built directly because that one first tries a download."""

import logging
import shlex
import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions
from apache_beam.portability.api import beam_provision_api_pb2
from apache_beam.runners.portability.fn_api_runner import fn_runner
from apache_beam.runners.portability.portable_runner import JobServiceHandle
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from shardwise.config import Config
from shardwise.cores import available_cores
from shardwise.pipelines import worker
from shardwise.pipelines.runners.runner import Runner

# Beam advises against several in-memory workers, which are threads, because Python code holds the GIL. The scanner
# and the sketches release it, and threads share one import of Beam.
logging.getLogger(fn_runner.__name__).addFilter(lambda record: "direct_num_workers is not equal" not in str(record.msg))


# Each shard holds the GIL for about 2 ms. From here on, that costs threads more than starting processes does.
SHARDS_FOR_PROCESSES = 5000


class DirectRunner(Runner):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._has_mode = any(flag.startswith("--direct_running_mode") for flag in config.beam_args)

    def flags(self) -> list[str]:
        return [f"--direct_num_workers={self.config.workers or available_cores()}"]

    def expect_shards(self, count: int) -> None:
        direct = self.options.view_as(DirectOptions)
        if count >= SHARDS_FOR_PROCESSES and direct.direct_num_workers > 1 and not self._has_mode:
            direct.direct_running_mode = "multi_processing"

    def pipeline(self) -> beam.Pipeline:
        direct, environment = self.options.view_as(DirectOptions), None
        if direct.direct_running_mode == "multi_processing":
            environment = SubprocessSDKEnvironment.from_command_string(
                shlex.join([sys.executable, "-m", worker.__name__])
            )
            direct.direct_running_mode = "in_memory"  # Or Beam would replace the environment with its own.
        # Without provision info, worker processes would not get the options.
        options = JobServiceHandle.encode_pipeline_options(self.options.get_all_options())
        provision = fn_runner.ExtendedProvisionInfo(beam_provision_api_pb2.ProvisionInfo(pipeline_options=options))
        runner = fn_runner.FnApiRunner(default_environment=environment, provision_info=provision)
        return beam.Pipeline(runner=runner, options=self.options)
