"""Settings for the stores that Beam lacks. They travel among its options, which is how they reach workers."""

from argparse import ArgumentParser

from apache_beam.options.pipeline_options import PipelineOptions


class StoreOptions(PipelineOptions):
    @classmethod
    def _add_argparse_args(cls, parser: ArgumentParser) -> None:
        parser.add_argument("--shardwise_requester_pays", action="store_true", help="Pay for requests to buckets.")
        parser.add_argument("--shardwise_billing_project", help="The project that pays for Cloud Storage requests.")
