"""Says what a file seems to be, when it is not a TFRecord."""

import re

# Signatures too long to be a damaged TFRecord header by chance. Archives may hold TFRecords, and are not searched.
_SIGNATURES = {
    "a NumPy .npy file": rb"\x93NUMPY",
    "a zip archive": rb"PK(\x03\x04[^\0]|\x05\x06)",
    "a tar archive": rb"(?=[ -~]{2}).{257}ustar",
    "a Git LFS pointer, whose data `git lfs pull` fetches": rb"version https://git-lfs",
    "an HTML page, as a failed download leaves": rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body))",
    "XML, as a failed download from an object store leaves": rb"(\xef\xbb\xbf)?\s*<(\?xml|Error>)",
    "a Parquet file": rb"PAR1[^\0]",
    "an Avro file": rb"Obj\x01[^\0]",
    "an Arrow file": rb"ARROW1",
    "an HDF5 file": rb"\x89HDF\r\n",
    "an SQLite database": rb"SQLite format 3",
    "an ArrayRecord file, which cannot be read while it is compressed as a whole": rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
    "a PNG image": rb"\x89PNG\r\n",
    "a JPEG image": rb"\xff\xd8\xff[\xc0-\xfe]",
    "a PDF document": rb"%PDF-",
    "compressed twice, first with Zstandard": rb"\x28\xb5\x2f\xfd",
    "compressed twice, first with bzip2": rb"BZh\d1AY",
    "compressed with the lz4 program, which TensorFlow does not read": rb"\x04\x22\x4d\x18[\x40-\x7f]",
    "compressed with framed Snappy, which TensorFlow does not read": rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0",
    "compressed with lzop, which TensorFlow does not read": rb"\x89LZO\0\r\n",
    "compressed with xz, which TensorFlow does not read": rb"\xfd7zXZ\0",
}
# Tried only once the whole file has turned out to hold no record.
_HINTS = {
    "all zeros": rb"\0+\Z",
    "a gzip stream that is damaged near its start, or compressed twice": rb"\x1f\x8b\x08",
    "a zlib stream that is damaged near its start, or compressed twice": rb"\x78[\x01\x5e\x9c\xda](?!..\0\0)",
    "a Python pickle": rb"\x80[\x02-\x05][^\0]",
    "JSON text": rb"(\xef\xbb\xbf)?\s*[\[{][^\0-\x08]*\Z",
    "CSV text": rb"[^\0-\x08\n]*[,;\t][^\0-\x08]*\Z",
    "text": rb"[^\0-\x08\x0e-\x1a]+\Z",
    "a serialized Example or other proto with no TFRecord framing": rb"\n[\x80-\xff]{0,4}[\0-\x7f]\n",
}


def by_signature(head: bytes) -> str | None:
    """What a file that starts with these bytes certainly is."""
    return _first_match(_SIGNATURES, head)


def by_appearance(head: bytes) -> str | None:
    """What a file with no sound record seems to be, or None if it starts as a damaged TFRecord would."""
    if hint := _first_match(_HINTS, head):
        return hint
    high_bytes_of_length = head[4:8]
    return None if len(high_bytes_of_length.replace(b"\0", b"")) <= 1 else "binary data of an unknown kind"


def _first_match(patterns: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, head, re.DOTALL)), None)
