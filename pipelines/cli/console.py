"""Standard output for results, and a progress bar on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from shardwise.errors import ShardwiseError


def show(text: str) -> None:
    """Print a job's result. The job is done, so a full disk or a closed pipe does not change the exit status."""
    try:
        print(text, end="", flush=True)
    except (BrokenPipeError, ShardwiseError) as error:
        if isinstance(error, ShardwiseError):
            print(f"warning: {error} The output folder has the results.", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def results() -> Iterator[Console]:
    """A console for `show`. Lines are wrapped only for a terminal, so that a log can be searched."""
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        yield console
    show(captured.get())


@contextmanager
def progress_bar(verb: str) -> Iterator[Callable[[int, int], None] | None]:
    """Gives a function to call with the bytes done and the total bytes, or None if there is no terminal to draw on."""
    if not sys.stderr.isatty():
        yield None
        return
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(file=sys.stderr)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)

        def update(done: int, total: int) -> None:
            # One more than the total keeps the spinner turning while the last steps run.
            bar.update(task, description=verb if done < total else "Finishing", completed=done, total=total + 1)

        yield update
