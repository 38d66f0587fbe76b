"""shardwise accept"""

import click

from shardwise.wording import listed


@click.command(short_help="Say that a failed night was fine.")
@click.argument("history")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The night to accept. Default: the latest.")
def accept(history: str, as_of: str | None) -> int:
    """Mark a night in HISTORY, the folder of `audit --history`, as correct.

    Afterwards both its levels and the earlier ones pass, and anything else is judged as before. Accepting a night that
    passed changes nothing.
    """
    from shardwise.drift.history import store
    from shardwise.pipelines.cli.console import show

    done = store.accept(history, as_of)
    if not done.had_failed:
        show(f"The night of {done.date} passed, so there is nothing to accept.\n")
    else:
        anew = f" Its level of {listed(done.relearning, most=10)} now passes too." if done.relearning else ""
        show(f"Accepted the night of {done.date}.{anew}\n")
    return 0
