"""shardwise accept"""

import click

from shardwise.wording import listed


@click.command(short_help="Take a night that failed as the new normal.")
@click.argument("history")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The night to accept. Default: the latest.")
def accept(history: str, as_of: str | None) -> int:
    """Say that a night in HISTORY, the folder of `audit --history`, was right.

    Whatever changed in it is learnt anew from that night on. Accepting a night that passed changes nothing.
    """
    from shardwise.history import store
    from shardwise.pipelines.cli.console import show

    done = store.accept(history, as_of)
    if not done.had_failed:
        show(f"The night of {done.date} passed, so there is nothing to accept.\n")
    else:
        anew = f" From it on, the history learns {listed(done.relearning, most=10)} anew." if done.relearning else ""
        show(f"Accepted the night of {done.date}.{anew}\n")
    return 0
