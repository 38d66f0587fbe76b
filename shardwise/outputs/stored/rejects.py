"""rejects.json, which marks a folder of `--rejects` as complete. docs/rewriting.md describes it for users."""

from typing import Literal

from pydantic import ValidationError

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.model import Stored

NAME = "rejects.json"


class RejectsIndex(Stored):
    format_version: Literal[1] = 1
    output: str  # The folder of the rewrite that rejected them.
    run: str
    records: int
    files: list[str]


def load_index(folder: str) -> RejectsIndex:
    try:
        return RejectsIndex.model_validate_json(storage.read_given(f"{folder}/{NAME}", "list of rejects"))
    except ValidationError:
        raise ShardwiseError(f"{folder} has {NAME}, which no rewrite wrote. Choose another --rejects.") from None
