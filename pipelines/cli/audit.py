"""shardwise audit"""

from typing import Any

import click

from shardwise.pipelines.cli.options import check_options, configure, pipeline_options, variable_length_option
from shardwise.pipelines.cli.starting import prepare_beam


@click.command(short_help="Check every shard; write a schema, statistics and a report.")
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
@click.option("--history", metavar="DIR", help="Compare with the earlier nights in DIR, and add this one.")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The night's date in the history. Default: today.")
@click.option("--replace-night", is_flag=True, default=None, help="Replace that night even if it is of another table.")
@click.option("--baseline", metavar="EARLIER_OUT_DIR", help="Compare with this earlier audit.")
@click.option(
    "--allow-missing-baseline", is_flag=True, default=None, help="Continue if the baseline does not exist yet."
)
@click.option(
    "--duplicates", "duplicates__enabled", is_flag=True, default=None, help="Find duplicates, and leaks between splits."
)
@click.option("--samples/--no-samples", default=None, help="Show values and thumbnails in the report. Default: on.")
@click.option("--state", metavar="DIR", help="Keep state here, and read only new and changed shards.")
@click.option("--any-message", is_flag=True, default=None, help="Check files and framing only, for any record type.")
@click.option("--junit", metavar="FILE", help="Also write the findings as JUnit XML.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "never"]),
    help="The lowest severity that exits 1. Default: error.",
)
def audit(**flags: Any) -> int:
    """Check every shard for damage, schema conflicts and bad values, and write a schema, statistics and a report.

    INPUT is a file, a folder, a glob or name@N. Whatever follows `--` is passed to Beam.
    """
    from shardwise import pipelines
    from shardwise.outputs.report.terminal import print_report
    from shardwise.pipelines.cli.console import progress_bar, results

    config, inputs = configure(flags)
    prepare_beam(config)
    with progress_bar("Reading") as on_progress:
        report = pipelines.audit(inputs, str(config.out), config, on_progress=on_progress)
    if report is None:
        return 0
    with results() as console:
        print_report(console, report, str(config.out))
    return int(report.fails(config.fail_on))
