"""Commands for fixes, written out for the audited inputs so that they work as printed."""

import glob
import os
import shlex
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import yaml

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing, find_shards
from shardwise.records.columns import FeatureId
from shardwise.wording import storable

SKIP_DAMAGED = "--skip-damaged"

_MAX_INPUTS = 6


class Commands(NamedTuple):
    """In a fix, a line that starts with two spaces is a command or YAML, and is never wrapped."""

    inputs: tuple[str, ...] = ("INPUT",)  # As arguments, with any flag that keeps their splits apart.
    out: str = "clean"
    skips_damage: bool = False  # Whether the input has damage, at which any rewrite would otherwise stop.

    @staticmethod
    def of(listing: Listing) -> "Commands":
        inputs = [
            argument
            for split, given in _shortened(listing)
            for argument in (["--input", f"{split}={given}"] if split else [given])
        ]
        is_free = not os.path.lexists("clean") and not listing.would_list(storage.absolute("clean/Split-all/part"))
        out = "clean" if is_free and not storage.is_remote(listing.root) else f"{listing.root.rstrip('/')}-clean"
        return Commands((*inputs, *listing.split_hints.flags), out)

    def read(self, command: str, *flags: str) -> str:
        """A command that only reads the inputs, as a line of a fix."""
        return "  " + " ".join(map(_quoted, ["shardwise", command, *self.inputs, *flags]))

    def rewrite(self, command: str, *flags: str) -> str:
        skipping = [SKIP_DAMAGED] * (self.skips_damage and SKIP_DAMAGED not in flags)
        return self.read(command, "--out", self.out, *flags, *skipping)

    def rewrite_with(self, config: Mapping[str, object], command: str = "normalize", *flags: str) -> str:
        """The lines of a fix that follow "with this in fix.yaml:"."""
        text = textwrap.indent(
            yaml.safe_dump(dict(config), default_flow_style=None, sort_keys=False, width=2**30), "  "
        )
        return f"{text}and then run:\n{self.rewrite(command, *flags, '--config', 'fix.yaml')}"

    def normalize_with(self, rules: Mapping[FeatureId, Mapping[str, object]]) -> str:
        sections: dict[str, dict[str, object]] = {}
        for feature, rule in rules.items():
            sections.setdefault("list_rules" if feature.is_list else "rules", {})[storable(feature.name)] = dict(rule)
        return self.rewrite_with({"normalize": sections})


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


def _quoted(argument: str) -> str:
    if argument.isprintable():
        return shlex.quote(argument)
    # Bash's $'...' quoting, for bytes that are unsafe to print to a terminal.
    raw = argument.encode(errors="surrogateescape")
    return "$'" + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}" for byte in raw) + "'"
