"""Google Cloud Dataflow. All that can be checked is checked before a job is made, since a job is billed."""

import platform
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, SetupOptions, WorkerOptions
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator

from shardwise import beam_internals, storage
from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.pipelines.job import check_writable
from shardwise.pipelines.runners.beam_options import NO_PIP_FREEZE, as_flags
from shardwise.pipelines.runners.failures import failure
from shardwise.pipelines.runners.pins import installed_pins
from shardwise.pipelines.runners.runner import Runner
from shardwise.pipelines.runners.shipping import pack


class DataflowRunner(Runner):
    outlives_launcher = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._cloud = self.options.view_as(GoogleCloudOptions)
        self._check_place()
        has_image = bool(self.options.view_as(WorkerOptions).sdk_container_image)
        self._pins = None if has_image else _pins_for_stock_workers(config)
        self._check_credentials()
        if problems := PipelineOptionsValidator(self.options, beam.runners.DataflowRunner()).validate():
            raise ShardwiseError("\n".join(problems))

    def flags(self) -> list[str]:
        settings = self.config.dataflow
        values = {
            "job_name": f"shardwise-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:6]}",
            "project": settings.project,
            "region": settings.region,
            "temp_location": settings.temp_location,
            "sdk_container_image": settings.image,
            "service_account_email": settings.service_account,
            "max_num_workers": self.config.workers,
        }
        return ["--runner=DataflowRunner", NO_PIP_FREEZE, *as_flags(values)]

    def preflight(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not storage.is_remote(path):
                raise ShardwiseError(f"Dataflow's workers cannot reach the local path {path}. Use a gs:// path.")
            if self._pins is not None and storage.needs_driver(path):
                raise ShardwiseError(
                    f"Dataflow's stock workers have no driver for {path}."
                    " Give them an image that has the driver and its settings, with --image."
                )
        for folder in {self._cloud.temp_location, self._cloud.staging_location}:
            check_writable(storage.absolute(folder))

    def pipeline(self) -> beam.Pipeline:
        return beam.Pipeline(options=self.options)

    def run(self, pipeline: beam.Pipeline) -> None:
        from apache_beam.runners.dataflow.dataflow_runner import DataflowRuntimeException

        result = self._submit(pipeline)
        if not getattr(result, "has_job", False):  # A template was written, or this was Beam's --dry_run.
            if self.config.wait:
                raise ShardwiseError("Beam's options made no job to wait for. Add --no-wait.")
            return
        self.has_job_running = True
        job, region, project = result.job_id(), self._cloud.region, self._cloud.project
        link = f"https://console.cloud.google.com/dataflow/jobs/{region}/{job}?project={project}"
        # Without waiting, the job is the command's result.
        print(f"Dataflow job {job}\n{link}", file=sys.stderr if self.config.wait else sys.stdout, flush=True)
        if not self.config.wait:
            return
        try:
            state = result.wait_until_finish()
        except DataflowRuntimeException as error:
            self.has_job_running = False
            raise failure(f"Dataflow job {job}", str(error)) from None
        except (KeyboardInterrupt, AssertionError):  # Beam asserts when it can no longer reach the service.
            cancel = f"gcloud dataflow jobs cancel {job} --region={region} --project={project}"
            raise ShardwiseError(f"Stopped waiting, but the job goes on. To end it: {cancel}") from None
        self.has_job_running = False
        if state != "DONE":
            raise ShardwiseError(f"Dataflow job {job} ended as {state}.")

    def _check_place(self) -> None:
        """Left to itself, Beam would ask gcloud for a region, and make a bucket."""
        if missing := [key for key in ("project", "region", "temp_location") if not getattr(self._cloud, key)]:
            flags = ", ".join(f"--{key.replace('_', '-')}" for key in missing)
            raise ShardwiseError(f"Dataflow needs {flags}. In a config, set {', '.join(missing)} under `dataflow:`.")
        validator = PipelineOptionsValidator(self.options, None)
        for key in ("temp_location", "staging_location"):
            if (location := getattr(self._cloud, key)) and validator.validate_gcs_path(self._cloud, key):
                raise ShardwiseError(f"The {key.replace('_', ' ')} must be like gs://BUCKET/FOLDER, not {location}.")

    def _check_credentials(self) -> None:
        from shardwise.storage.remote.gcs import has_credentials

        if self._cloud.no_auth:
            beam_internals.skip_search_for_credentials()
        elif not has_credentials():
            raise ShardwiseError("No Google Cloud credentials were found. Run `gcloud auth application-default login`.")

    def _submit(self, pipeline: beam.Pipeline) -> Any:
        with tempfile.TemporaryDirectory(prefix="shardwise-") as folder:
            if self._pins is not None:
                setup = pipeline.options.view_as(SetupOptions)
                setup.extra_packages = [*(setup.extra_packages or ()), str(pack(Path(folder), self._pins))]
            with beam_internals.dataflow_refusals_as_errors():
                return pipeline.run()


def _pins_for_stock_workers(config: Config) -> dict[str, str]:
    """Stock workers run the launcher's Python on x86-64 Debian 12, where only TFDV 1.16 on Python 3.11 installs."""
    python = ".".join(platform.python_version_tuple()[:2])
    if (platform.system(), platform.machine(), python) != ("Linux", "x86_64", "3.11"):
        raise ShardwiseError(
            f"Dataflow's stock workers cannot install the TFDV that Python {python} on {platform.system()} uses. "
            "Launch from Python 3.11 on x86-64 Linux, or give the workers an image with --image."
        )
    if not (tfdv := metadata.version("tensorflow-data-validation")).startswith("1.16."):
        raise ShardwiseError(
            f"Dataflow's stock workers cannot install TFDV {tfdv}. Install Shardwise together with "
            "tensorflow-data-validation==1.16.1, or give the workers an image with --image."
        )
    return installed_pins(*["array-record"] * (config.rewrite.to == "array-record"))
