"""Writes records' blobs as files, for `head --save`. A file's name holds only numbers and a known extension."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.outputs.specs.shown_values import MAX_TEXT
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column
from shardwise.scanner import native
from shardwise.wording import counted, printable, storable

_BY_FORMAT = {"text": "txt", "jpeg": "jpg", "tensor": "pb"}  # The scanner's other formats are their own extensions.
# What the scanner calls raw: formats that TensorFlow does not decode, and files whose header is damaged.
_BY_SIGNATURE = {
    "jpg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "wav": rb"RIFF....WAVE",
    "avi": rb"RIFF....AVI ",
    "tif": rb"II\*\0|MM\0\*",
    "jp2": rb"\0\0\0\x0cjP  ",
    "avif": rb"....ftypavi[fs]",
    "heic": rb"....ftyp(hei[cx]|mif1)",
    "m4a": rb"....ftypM4A ",
    "mp4": rb"....ftyp",
    "mkv": rb"\x1a\x45\xdf\xa3",
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "mp3": rb"ID3[\x02-\x04]|\xff[\xfb\xf3\xe3].{2,36}(Xing|Info)",
    "pdf": rb"%PDF-",
    "dcm": rb".{128}DICM",
    "npy": rb"\x93NUMPY",
    "gz": rb"\x1f\x8b\x08",
}


@dataclass
class BlobFolder:
    path: str
    saved: int = 0

    @staticmethod
    def at(given: str, listing: Listing) -> "BlobFolder":
        """Raises ShardwiseError if files cannot or should not be saved there."""
        if storage.is_remote(path := storage.absolute(given)):
            raise ShardwiseError(f"--save takes a folder on this machine, not {given}.")
        if listing.would_list(f"{path}/shard0-record0-0.bin"):
            raise ShardwiseError(f"--save {given} is inside the input, so it would be read as data. Choose another.")
        return BlobFolder(path)

    def save(self, batch: Batch) -> dict[int, dict[str, list[str]]]:
        """Writes each value that is binary, or too long to print. Returns the paths, by record and by feature."""
        paths: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        numbers: dict[int, Iterator[int]] = defaultdict(itertools.count)
        indexes = batch.frames["index"].tolist()
        for column in sorted(batch.columns(), key=lambda column: column.feature):
            for row, value in _values(column):
                if extension := _extension(value):
                    record = indexes[row]
                    stem = f"shard{batch.shard.number:05d}-record{record:06d}-{next(numbers[record])}"
                    paths[record][storable(column.feature.name)].append(storable(self._write(stem, extension, value)))
        return paths

    def summary(self) -> str:
        if not self.saved:
            return "Nothing was saved, since these records hold no blobs."
        return f"Saved {counted(self.saved, 'file')} in {printable(self.path)}"

    def _write(self, stem: str, extension: str, value: memoryview) -> str:
        """A name that is taken is passed over, unless its file already holds this value."""
        paths = (f"{self.path}/{stem}{f'_{copy}' * (copy > 1)}.{extension}" for copy in itertools.count(1))
        try:
            os.makedirs(self.path, exist_ok=True)
            path = next(path for path in paths if _create(path, value) or _holds(path, value))
        except OSError as error:
            raise ShardwiseError(f"Cannot save a file in {self.path}: {error.strerror}.") from None
        self.saved += 1
        return path


def _create(path: str, value: memoryview) -> bool:
    try:
        with open(path, "xb") as file:
            file.write(value)
    except FileExistsError:
        return False
    except OSError:
        if os.path.lexists(path):
            os.remove(path)  # Half a file would look like damage in the data.
        raise
    return True


def _holds(path: str, value: memoryview) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) == len(value) and storage.read(path) == value


def _values(column: Column) -> Iterator[tuple[int, memoryview]]:
    """Each bytes value, with its row."""
    cell_rows = np.repeat(column.rows, column.steps) if column.feature.is_list else column.rows
    rows = np.repeat(cell_rows, column.lengths * (column.kinds == KIND_CODES["bytes"]))
    for row, (start, end) in zip(rows.tolist(), itertools.pairwise(column.data_offsets.tolist()), strict=True):
        yield row, column.data[start:end].data


def _extension(value: memoryview) -> str | None:
    name = native.identify(value)[0]
    if name == "empty" or (name == "text" and len(bytes(value).decode()) <= MAX_TEXT):
        return None
    if name != "raw":
        return str(_BY_FORMAT.get(name, name))
    return next((each for each, start in _BY_SIGNATURE.items() if re.match(start, value, re.DOTALL)), "bin")
