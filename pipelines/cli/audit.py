"""shardwise audit"""

from typing import Any

import click

from shardwise.pipelines.cli.help import Command
from shardwise.pipelines.cli.options import check_options, configure, pipeline_options, variable_length_option
from shardwise.pipelines.cli.starting import load_job


@click.command(cls=Command, everyday=["--out", "--fail-on"], short_help="Find damage, bad values, leaks and drift.")
@pipeline_options
@click.option(
    "--statistics/--no-statistics",
    "statistics__enabled",
    default=None,
    help="Compute statistics. Default: on.",
)
@click.option(
    "--stock-tfdv", "statistics__stock_tfdv", is_flag=True, default=None, help="Let TFDV itself compute the statistics."
)
@click.option("--schema", metavar="FILE", help="Validate against this text or binary schema.")
@check_options
@variable_length_option
@click.option(
    "--history", metavar="DIR", help="For a recurring table: compare with the earlier nights in DIR, and add this one."
)
@click.option("--as-of", metavar="YYYY-MM-DD", help="The night's date in the history. Default: today.")
@click.option("--replace-night", is_flag=True, default=None, help="Replace that night even if it is of another table.")
@click.option(
    "--baseline", metavar="EARLIER_OUT_DIR", help="For two versions of a dataset: compare with this earlier audit."
)
@click.option(
    "--allow-missing-baseline", is_flag=True, default=None, help="Continue if the baseline does not exist yet."
)
@click.option(
    "--duplicates",
    "duplicates__enabled",
    is_flag=True,
    default=None,
    help="Count repeats and leaks exactly at any size, and make a leak an error.",
)
@click.option(
    "--samples/--no-samples", default=None, help="Let the outputs hold values and pictures from the data. Default: on."
)
@click.option("--state", metavar="DIR", help="Keep state here, and read only new and changed shards.")
@click.option("--any-message", is_flag=True, default=None, help="Check files and framing only, for any record type.")
@click.option("--junit", metavar="FILE", help="Also write the findings as JUnit XML.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "never"]),
    help="The lowest severity that exits 1. Default: error.",
)
def audit(**flags: Any) -> int:
    """Check every record for damage, schema conflicts, bad values, leaks and drift.

    It writes a report, a schema, statistics, and fix.yaml, with which `normalize` applies every safe fix.

    INPUT is a file, a folder, a glob or name@N. Whatever follows `--` is passed to Beam.
    """
    from shardwise.pipelines.cli.console import progress_bar, results

    config, inputs = configure(flags)
    with progress_bar("Reading") as on_progress:
        report = load_job("audit", config)(inputs, str(config.out), config, on_progress=on_progress)
    if report is None:
        return 0
    from shardwise.outputs.report.terminal import print_report

    with results() as console:
        print_report(console, report, str(config.out))
    return int(report.fails(config.fail_on))
