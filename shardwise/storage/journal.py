"""Replaces one set of a folder's files with another, so that an interrupted replacement can be finished or undone.

Nothing is deleted. The old files are moved aside, and then the new ones are moved in. One file, the marker, shows that
the set is complete: it is moved out first and in last. While the journal exists the folder must not be read.
"""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ValidationError

from shardwise import storage
from shardwise.errors import StoreOutage

JOURNAL = ".shardwise/journal.json"


def _stays_inside(name: str) -> str:
    if ".." in name.split("/"):
        raise ValueError("it leaves the folder")
    return name


_Name = Annotated[str, AfterValidator(_stays_inside)]  # Relative to the folder.


class Journal(BaseModel):
    """Version 1 only lists the files that may be a rewrite's, so it cannot be undone. Nor can a damaged one."""

    format_version: Literal[1, 2] = 2
    paths: list[_Name] | None  # None if the journal is damaged.
    marker: _Name = ""
    old: dict[_Name, _Name] = {}  # Where each file is set aside.
    new: dict[_Name, _Name] = {}  # Where each file waits.
    is_placing: bool = False  # Whether every old file is aside, and new ones may be in place.
    was_mixed: bool = False  # Whether the old files were already an incomplete set.

    @property
    def is_of_audit(self) -> bool:
        """An audit replaces no shards, so the folder may still be read as an input."""
        return "report.json" in (self.paths or ())

    @staticmethod
    def read(folder: str) -> "Journal | None":
        try:
            return Journal.model_validate_json(storage.read(f"{folder}/{JOURNAL}"))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError:
            return Journal(format_version=1, paths=None)

    def write(self, folder: str) -> None:
        storage.write(f"{folder}/{JOURNAL}", self.model_dump_json())


def replace_files(
    folder: str,
    old: Sequence[str],
    new: Mapping[str, str],
    marker: str,
    aside: str,
    confirm: Callable[[], None],
    before_marker: Callable[[], None] | None = None,
) -> None:
    """Replace the files `old` with the drafts that `new` gives for each name, or raise and leave them as they were.

    Names are relative to the folder. The caller holds a lock, and `confirm` raises if that has been lost.
    `before_marker` is a last step that must succeed too.
    """
    journal = Journal(
        paths=sorted({*old, *new}),
        marker=marker,
        old={name: f"{aside}/{number}" for number, name in enumerate(old)},
        new=dict(new),
        was_mixed=Journal.read(folder) is not None,
    )
    try:
        journal.write(folder)
        _move(folder, ((name, place) for name, place in journal.old.items() if name == marker))
        _move(folder, ((name, place) for name, place in journal.old.items() if name != marker))
        confirm()
        journal.model_copy(update={"is_placing": True}).write(folder)
        _move(folder, ((draft, name) for name, draft in new.items() if name != marker))
        confirm()
        if before_marker:
            before_marker()
        _move(folder, [(new[marker], marker)])
        _close(folder, journal)
    except BaseException as error:
        confirm()
        if not recover(folder) or not isinstance(error, OSError | StoreOutage):
            raise


def recover(folder: str) -> bool:
    """Undo a replacement that was cut short, unless its marker is in place. Says whether it was finished.

    It is safe to interrupt this too. The journal stays only if the folder's files are still incomplete.
    """
    journal = Journal.read(folder)
    if journal is None or journal.format_version == 1:
        return False
    files = storage.at(folder)
    if journal.is_placing:
        if files.stat(f"{folder}/{journal.marker}"):
            _close(folder, journal)
            return True
        # Back to their drafts, so that a runner can try the step again.
        _move(folder, [(name, draft) for name, draft in journal.new.items() if files.stat(f"{folder}/{name}")])
        journal.model_copy(update={"is_placing": False}).write(folder)
    aside = [(place, name) for name, place in journal.old.items() if files.stat(f"{folder}/{place}")]
    _move(folder, (move for move in aside if move[1] != journal.marker))
    is_whole = all(files.stat(f"{folder}/{name}") for name in journal.old if name != journal.marker)
    _move(folder, (move for move in aside if move[1] == journal.marker))
    if is_whole and not journal.was_mixed:
        _close(folder, journal)
    else:
        Journal(format_version=1, paths=journal.paths).write(folder)
    return False


def _move(folder: str, moves: Iterable[tuple[str, str]]) -> None:
    storage.at(folder).move([(f"{folder}/{source}", f"{folder}/{target}") for source, target in moves])


def _close(folder: str, journal: Journal) -> None:
    files = storage.at(folder)
    for inner in sorted({posixpath.dirname(name) for name in journal.paths or ()} - {""}):
        files.prune(f"{folder}/{inner}")
    files.delete([f"{folder}/{JOURNAL}"])
