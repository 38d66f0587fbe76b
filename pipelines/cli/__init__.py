"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from shardwise.errors import ShardwiseError
from shardwise.pipelines.cli.accept import accept
from shardwise.pipelines.cli.audit import audit
from shardwise.pipelines.cli.diff import diff
from shardwise.pipelines.cli.explain import explain
from shardwise.pipelines.cli.head import head
from shardwise.pipelines.cli.help import Group
from shardwise.pipelines.cli.query import query
from shardwise.pipelines.cli.repeats import refuse_repeats
from shardwise.pipelines.cli.rewrite import convert, normalize, reshard
from shardwise.pipelines.cli.spec import spec
from shardwise.pipelines.cli.starting import OWNS_PROCESS
from shardwise.pipelines.cli.streams import set_up_streams
from shardwise.wording import printable

NOT_DONE = 2


@click.group(
    cls=Group,
    commands=[audit, explain, accept, head, query, spec, normalize, reshard, convert, diff],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="shardwise")
def shardwise() -> None:
    """Audit, understand and rewrite TFRecord datasets.

    Start with `shardwise audit DATA --out audit`. `shardwise COMMAND --help` lists a command's flags.

    Exit status: 0 for a clean run; 1 for findings or rejected records; 2 if the command could not finish.
    """


def run(arguments: Sequence[str], owns_process: bool = False) -> int:
    """Run a command line, and return its exit status. What follows `--` is for Beam."""
    own = list(arguments)
    beam_args: list[str] = []
    if "--" in own:
        own, beam_args = own[: own.index("--")], own[own.index("--") + 1 :]
    try:
        if command := shardwise.commands.get(next(iter(own), "")):
            refuse_repeats(command, own[1:])
        with shardwise.make_context("shardwise", own, obj=beam_args) as context:
            context.meta[OWNS_PROCESS] = owns_process
            status = shardwise.invoke(context)
        sys.stdout.flush()
        return int(status or 0)
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        error.show()
    except BrokenPipeError:
        return 0  # The reader, such as `head`, has all that it wants.
    except ShardwiseError as error:
        click.echo("error: " + "\n".join(map(printable, str(error).split("\n"))), err=True)
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
    except Exception:
        traceback.print_exc()
    return NOT_DONE


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Profiles are millions of small tuples with no cycles, which the default thresholds rescan again and again.
    gc.set_threshold(200_000, 50, 100)
    set_up_streams()
    status = run(sys.argv[1:], owns_process=True)
    # An orderly exit would wait for worker threads after an interrupt, and spend a second unloading TensorFlow.
    os._exit(status)
