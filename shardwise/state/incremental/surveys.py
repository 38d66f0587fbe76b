"""Keeps what the first read of each CSV or JSON lines file has found, so that `--state` saves that read too."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from shardwise import storage
from shardwise.inputs import Shard
from shardwise.inputs.table_file import BadRows, CsvDialect, TextLayout
from shardwise.records.cells import CellCounts, Form
from shardwise.records.text_survey import Survey, survey_all
from shardwise.state.incremental.code import code_digest
from shardwise.state.incremental.groups import digest, key_of
from shardwise.storage.packing import Packing, UnusableState

_PACKING = Packing("table surveys", 1)


def survey_new(path: str, shards: Sequence[Shard]) -> list[Survey]:
    """As `survey_all`, but it reads only the shards that the file at `path` lacks, and then writes that anew."""
    keys = [digest(code_digest(), key_of(shard)) for shard in shards]
    stored: dict[str, Any] = {}
    with suppress(OSError, UnusableState):
        stored = _PACKING.unpack(storage.read(path))[0]["surveys"]
    new = iter(survey_all([shard for shard, key in zip(shards, keys, strict=True) if key not in stored]))
    surveys = [_restored(*stored[key]) if key in stored else next(new) for key in keys]
    lasting = {key: _plain(found) for key, found in zip(keys, surveys, strict=True) if not found.layout.problem}
    if lasting.keys() != stored.keys():
        with suppress(OSError):  # The audit goes on to say that it cannot write there.
            storage.write(path, _PACKING.pack({"surveys": lasting}, []))
    return surveys


def _plain(found: Survey) -> list[Any]:
    columns = [
        [path, *({form.name: value for form, value in each.items()} for each in (counts.forms, counts.firsts))]
        for path, counts in found.columns.items()
    ]
    return [found.layout.rows, found.layout.bad_rows, found.layout.dialect, columns, found.empty_rows]


def _restored(rows: int, bad: list[Any], dialect: list[Any], columns: list[Any], empty_rows: int) -> Survey:
    layout = TextLayout((), rows, BadRows(bad[0], tuple(map(tuple, bad[1])), bad[2]), CsvDialect(*dialect))
    counts = {
        tuple(path): CellCounts(
            Counter({Form[name]: count for name, count in forms.items()}),
            {Form[name]: first for name, first in firsts.items()},
        )
        for path, forms, firsts in columns
    }
    return Survey(layout, counts, empty_rows)
