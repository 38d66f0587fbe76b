"""shardwise query"""

import sys
from typing import Any

import click

from shardwise.pipelines.cli.help import Command
from shardwise.pipelines.cli.options import configure, input_options
from shardwise.wording import printable


@click.command(cls=Command, short_help="Answer one SQL query about the records.")
@click.argument("sql")
@input_options
@click.option("--format", "query__format", type=click.Choice(["table", "csv", "jsonl"]), help="Default: table.")
@click.option(
    "--memory", "query__memory", metavar="SIZE", help="For sorts, joins and groups, which then spill. Default: 500MB."
)
@click.option("--skip-damaged", "rewrite__skip_damaged", is_flag=True, default=None, help="Query the sound records.")
def query(sql: str, **flags: Any) -> int:
    """Run one DuckDB statement over the table `records`, on this machine.

    Its columns are those that `convert` would write, and _split, _shard and _record.

    \b
      shardwise query 'SELECT _split, label, count(*) FROM records GROUP BY ALL ORDER BY ALL' data
      shardwise query 'DESCRIBE records' data
    """
    from shardwise.pipelines.cli.console import progress_bar
    from shardwise.reading.formats import FORMATS
    from shardwise.reading.query import Query
    from shardwise.sql.statements import Statement
    from shardwise.summary.tables import find_records

    statement = Statement.parse(sql)
    config, inputs = configure(flags)
    listing = find_records(inputs, config, "read")
    with progress_bar("Reading") as on_progress:
        planned = Query.plan(statement, listing, config, on_progress)
    for warning in planned.warnings:
        click.echo(f"warning: {printable(warning)}", err=True)
    is_terminal = sys.stdout.isatty()
    with planned.running() as result:
        for line in FORMATS[config.query.format](result):
            print(printable(line) if is_terminal else line)  # CSV has no escapes of its own.
    return 0
