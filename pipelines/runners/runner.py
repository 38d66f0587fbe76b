"""What runners have in common."""

from collections.abc import Iterable

import apache_beam as beam

from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.pipelines.runners.beam_options import payment_flags, use_options


class Runner:
    """Constructing a runner checks the options, and hands them to the file systems so that inputs can be listed.

    A job builds its graph from the runner's `config`, which has no Beam flags: others can read a stored graph.
    """

    outlives_launcher = False
    has_job_running = False  # Once `run` has returned or raised: whether the job still needs its scratch files.

    def __init__(self, config: Config) -> None:
        if not config.wait and not self.outlives_launcher:
            raise ShardwiseError(f"--no-wait needs --runner dataflow: a {config.runner} job ends with its launcher.")
        self.config = config.model_copy(update={"beam_args": ()})
        payment = payment_flags(config.requester_pays, config.billing_project)
        # Of two flags the later wins, so the user's come last.
        self.options = use_options(["--no_save_main_session", *payment, *self.flags()], config.beam_args)

    def flags(self) -> list[str]:
        """Beam's flags for this runner."""
        raise NotImplementedError

    def preflight(self, paths: Iterable[str]) -> None:
        """Raise ShardwiseError for what would fail on workers that use these paths. Call it before removing a file."""

    def pipeline(self) -> beam.Pipeline:
        raise NotImplementedError

    def run(self, pipeline: beam.Pipeline) -> None:
        """Run the job to its end or, if the config says not to wait, until it is submitted."""
        pipeline.run().wait_until_finish()
