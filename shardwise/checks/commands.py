"""The audited inputs as fixes name them, so that a command works as printed, from any folder."""

import glob
import itertools
import os
from contextlib import suppress
from typing import NamedTuple

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs.listing import Listing, find_shards
from shardwise.wording import command_line

_MAX_INPUTS = 6


class Commands(NamedTuple):
    inputs: tuple[tuple[str | None, str], ...] = ((None, "INPUT"),)  # Each with the split that the user gave it.
    flags: tuple[str, ...] = ()  # Those that make a command find the same splits.
    out: str = "clean"  # A folder that is free, and outside the inputs.

    @staticmethod
    def of(listing: Listing) -> "Commands":
        inputs = tuple((split, storage.absolute(given)) for split, given in _shortened(listing))
        is_outside = not storage.is_remote(listing.root) and not listing.would_list(
            storage.absolute("clean/Split-all/x")
        )
        stem = "clean" if is_outside else f"{listing.root.rstrip('/')}-clean"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return Commands(inputs, tuple(listing.split_hints.flags), next(itertools.filterfalse(os.path.lexists, names)))

    def line(self, command: str, *flags: str) -> str:
        """The command, run on the inputs."""
        inputs = (
            part for split, given in self.inputs for part in (["--input", f"{split}={given}"] if split else [given])
        )
        return command_line(command, *inputs, *self.flags, *flags)


def _shortened(listing: Listing) -> tuple[tuple[str | None, str], ...]:
    """The inputs as they were given, or if the shell expanded a glob into many, one glob for the same files."""
    names = [given for split, given in listing.given if split is None]
    if len(names) == len(listing.given) > _MAX_INPUTS:
        start = os.path.commonprefix(names)  # noqa: RUF071
        end = os.path.commonprefix([name[len(start) :][::-1] for name in names])[::-1]  # noqa: RUF071
        pattern = f"{glob.escape(start)}*{glob.escape(end)}"
        with suppress(ShardwiseError):
            if [shard.path for shard in find_shards(pattern).shards] == [shard.path for shard in listing.shards]:
                return ((None, pattern),)
    return listing.given
