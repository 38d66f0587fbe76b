"""The history's folder. Every file is written atomically, and none is ever read, changed and written back.

history.json                  says that nights have been recorded here, and what their hashes are of
nights/DATE.night             a night's summary, and whether it failed
accepted/DATE-IDENTITY.json   says that these records were right on that date
"""

import datetime
import json
import os
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import xxhash

from shardwise import storage
from shardwise.drift.history.night import Night
from shardwise.drift.history.pooling import as_judged
from shardwise.drift.reference import WINDOW
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.inputs.splits import SplitHints
from shardwise.outputs.stored.baseline import why_not_a_folder
from shardwise.storage.packing import UnusableState
from shardwise.wording import printable, storable

_MAX_READ = 400
_MARKER = {"format": "history", "format_version": 1, "hashes": "features"}
_NIGHT = re.compile(r"(\d{4}-\d\d-\d\d)\.night")


class Earlier(NamedTuple):
    nights: list[Night]  # In order, with those that failed.
    unreadable: list[str]  # A file's name, and what is wrong with it.


@dataclass(frozen=True)
class History:
    """The history as of one date. It travels as a list of files and is read where it is needed."""

    given: str  # The folder as the user wrote it.
    folder: str
    date: datetime.date
    files: tuple[storage.File, ...]  # Of the nights before `date`, in order.
    acceptances: frozenset[str]
    is_empty: bool  # Whether it has no night of any date.
    origin: str = ""  # Of tonight's data.
    split_hints: SplitHints = field(default_factory=SplitHints)
    paths: frozenset[int] = frozenset()  # Under --state, a hash of each shard's path.
    partition: frozenset[int] | None = None  # If the table grows, the numbers of the shards that are new tonight.

    def __reduce__(self) -> tuple[type["History"], tuple[object, ...]]:
        return History, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def earlier(self) -> Earlier:
        nights, unreadable = _read_earlier(self.files, self.acceptances)
        if self.partition is not None:  # A night of the whole table says nothing of one partition.
            nights = [night for night in nights if night.is_partition]
        return Earlier(as_judged(nights, self.split_hints), unreadable)

    @property
    def latest_splits(self) -> Collection[str]:
        """Those of the last night that was learnt from."""
        return next((night.splits for night in reversed(self.earlier.nights) if night.is_learnt), ())

    @property
    def is_pooled(self) -> bool:
        """Whether the splits that were found tonight must be judged as one."""
        return self.split_hints.are_pooled_in(self.latest_splits)

    def recorded(self) -> Night | None:
        """The night that tonight would replace, if there is a sound one. It is looked for anew on each call."""
        path = f"{self.folder}/nights/{self.date}.night"
        try:
            night = Night.unpack(storage.read_given(path, "night")) if storage.at(path).stat(path) else None
        except UnusableState:
            return None
        return night and replace(night, accepted=self.is_accepted(night))

    @property
    def accept_command(self) -> str:
        """With the whole path, since it is often read in a mail and run from another folder."""
        return f"shardwise accept {printable(shlex.quote(self.folder))} --as-of {self.date}"

    def is_accepted(self, night: Night) -> bool:
        return _acceptance(night) in self.acceptances

    def record(self, night: Night) -> None:
        """Replaces any night of that date."""
        storage.write(f"{self.folder}/nights/{night.date}.night", night.pack())
        if self.is_empty:
            storage.write(f"{self.folder}/history.json", json.dumps(_MARKER) + "\n")


@dataclass(frozen=True)
class Acceptance:
    """What `accept` did. `relearning` names the features, and any split's volume or repeats, that gain a level."""

    date: datetime.date
    had_failed: bool
    relearning: tuple[str, ...] = ()


def open_history(
    given: str, date: datetime.date | None, listing: Listing | None = None, may_grow: bool = False
) -> History:
    """A folder that is not there is an empty history. Raises ShardwiseError for one that is broken."""
    folder, date = storage.absolute(given), date or datetime.date.today()
    nights = _list_nights(given)
    accepted = storage.at(folder).walk(f"{folder}/accepted")
    history = History(
        given,
        folder,
        date,
        tuple(file for day, file in sorted(nights.items()) if day < date)[-_MAX_READ:],
        frozenset(file.path.rpartition("/")[2] for file in accepted),
        not nights,
        storable(listing.origin) if listing else "",
        listing.split_hints if listing else SplitHints(),
    )
    if history.files and not history.earlier.nights:
        raise ShardwiseError(
            f"No earlier night in the history {given} can be read: {history.earlier.unreadable[0]}."
            " Restore it, or give another folder."
        )
    return _with_partition(history, listing) if listing and may_grow else history


def hashes_payloads(given: str) -> bool:
    """Whether 0.2.0 began this history. It then keeps that release's hashes, or no night would match an earlier one."""
    marker = f"{storage.absolute(given)}/history.json"
    if not _list_nights(given):
        return False
    return not (storage.at(marker).stat(marker) and b'"hashes"' in storage.read_given(marker, "history"))


def _with_partition(history: History, listing: Listing) -> History:
    """A table grows if it has shards of the night before and others. After that, no new shard is an empty night."""
    hashes = {shard.number: path_hash(shard.path) for shard in listing.shards}
    last = next(reversed(history.earlier.nights), Night(history.date, {}))
    new = frozenset(number for number, path in hashes.items() if path not in last.paths)
    is_growing = not history.is_pooled and len(new) < len(hashes) and (new or last.is_partition)
    return replace(history, paths=frozenset(hashes.values()), partition=new if is_growing else None)


def path_hash(path: str) -> int:
    return xxhash.xxh3_64_intdigest(storable(path).encode())


def accept(history: str | os.PathLike[str], as_of: datetime.date | str | None = None) -> Acceptance:
    """Say that a night that failed, by default the latest, was fine. Its levels then pass, as the earlier ones do.

    Accepting a night that passed changes nothing. Raises ShardwiseError if the history has no such night.
    """
    given = os.fspath(history)
    nights = _list_nights(given)
    if not nights:
        raise ShardwiseError(f"{given} holds no nights. Give the folder that `shardwise audit --history` writes to.")
    date = max(nights) if as_of is None else _as_date(str(as_of))
    if date is None:
        raise ShardwiseError(f"{as_of!r} is not a date. Write it as YYYY-MM-DD.")
    if date not in nights:
        raise ShardwiseError(f"{given} has no night of {date}. Its nights are from {min(nights)} to {max(nights)}.")
    try:
        night = Night.unpack(storage.read_given(nights[date].path, "night"))
    except UnusableState as error:
        raise ShardwiseError(f"Cannot read {nights[date].path}: {error}. Audit that night again.") from None
    if not night.failed:
        return Acceptance(date, had_failed=False)
    path = f"{storage.absolute(given)}/accepted/{_acceptance(night)}"
    try:
        storage.write(path, json.dumps({"format": "acceptance", "format_version": 1, "date": str(date)}) + "\n")
    except OSError as error:
        raise ShardwiseError(f"Cannot write to {given}: {error.strerror or error}.") from None
    names = {subject.name for subject in night.changed}
    return Acceptance(date, True, tuple(sorted(names)))


def _acceptance(night: Night) -> str:
    """It names the records, so that it does not hold for other data that is audited later under the same date."""
    return f"{night.date}-{night.identity}.json"


def _as_date(text: str) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        return None


def _list_nights(given: str) -> dict[datetime.date, storage.File]:
    folder = storage.absolute(given)
    files = storage.at(folder)
    try:
        if problem := why_not_a_folder(folder) or why_not_a_folder(f"{folder}/nights"):
            raise ShardwiseError(f"The history {given} {problem}.")
        had_nights = files.stat(
            f"{folder}/history.json"
        )  # It is written after the first night, so is looked for first.
        named = (
            (_NIGHT.fullmatch(file.path[len(f"{folder}/nights/") :]), file) for file in files.walk(f"{folder}/nights")
        )
        nights = {date: file for match, file in named if match and (date := _as_date(match[1]))}
    except OSError as error:
        raise ShardwiseError(f"Cannot read the history {given}: {error.strerror or error}.") from None
    if had_nights and not nights:
        raise ShardwiseError(
            f"The history {given} has lost its nights. Restore them, or to start again, remove its history.json."
        )
    return nights


@lru_cache(maxsize=1)  # Several steps of one process ask for the same nights.
def _read_earlier(files: tuple[storage.File, ...], acceptances: frozenset[str]) -> Earlier:
    nights, unreadable, learnt = [], [], 0
    for file in reversed(files):
        name = file.path.rpartition("/")[2]
        try:
            night = Night.unpack(storage.read_given(file.path, "night"))
        except UnusableState as error:
            unreadable.append(f"{name}, because {error}")
            continue
        if name != f"{night.date}.night":
            unreadable.append(f"{name}, because it holds the night of {night.date}")
            continue
        nights.append(replace(night, accepted=night.failed and _acceptance(night) in acceptances))
        if (learnt := learnt + nights[-1].is_learnt) == WINDOW:
            break
    return Earlier(nights[::-1], unreadable)
