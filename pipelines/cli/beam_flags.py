"""The flags after `--`, which are Beam's."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import click

from shardwise.errors import ShardwiseError
from shardwise.wording import printable


class Payment(NamedTuple):
    """Whether the user pays for requests to buckets, and with which Google Cloud project."""

    requester_pays: bool
    billing_project: str | None


def from_command_line(payment: Payment) -> Sequence[str]:
    """Validate and apply the running command's Beam flags."""
    flags: Sequence[str] = click.get_current_context().obj
    if flags:
        _refuse_strays(flags)
    adopt(payment, flags)
    return flags


def adopt(payment: Payment, flags: Sequence[str], overridden_by: Sequence[str] = ()) -> None:
    """Apply Beam's flags to the file systems. A remote config, and commands without a runner, need them too."""
    if not flags and not any(payment):
        return  # Beam is slow to import.
    from shardwise.pipelines.runners.beam_options import misspelt, payment_flags, use_options

    use_options(payment_flags(*payment), [*flags, *overridden_by])
    for flag, meant in misspelt(flags).items():
        click.echo(f"warning: Beam has no option {printable(flag)}. Did you mean {meant}?", err=True)


def _refuse_strays(given_to_beam: Sequence[str]) -> None:
    """Beam drops what it does not know, which would silently lose an input or a flag that was meant for Shardwise."""
    own = {
        flag for option in click.get_current_context().command.params for flag in option.opts + option.secondary_opts
    }
    own -= {"inputs", "--runner", "--project", "--region"}
    for before, given in itertools.pairwise(["", *given_to_beam]):
        is_value = before.startswith("-") and "=" not in before
        if given.partition("=")[0] in own or not (given.startswith("-") or is_value):
            raise ShardwiseError(f"Only Beam's options may follow `--`. Put {given.partition('=')[0]} before it.")
