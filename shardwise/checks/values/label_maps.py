"""Reads a label map: the Object Detection API's text proto, or a list of names."""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import Message

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.wording import printable

TFDS_ENDING = ".labels.txt"

_LIKELY_FILE = re.compile(
    r"(label|class)[^/]*\.(pbtxt|textproto)$|map\.pbtxt$|(^|[._-])(labels?|classes|label_?map)\.txt$", re.IGNORECASE
)
_TEXT_PROTO = re.compile(r"^\s*item\s*:?\s*[{<]", re.MULTILINE)
_NUMBERED = re.compile(r"(\d+)(?::\s*|\s+)(\S.*)")
_SCHEMA = """
    name: "label_map.proto"
    message_type {
      name: "Item"
      field { name: "name" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
      field { name: "id" number: 2 type: TYPE_INT64 label: LABEL_OPTIONAL }
      field { name: "display_name" number: 3 type: TYPE_STRING label: LABEL_OPTIONAL }
    }
    message_type { name: "Map" field { name: "item" number: 1 type_name: ".Item" label: LABEL_REPEATED } }
"""


@dataclass(frozen=True)
class LabelMap:
    """An id may have several names, such as a name and a display name."""

    classes: tuple[tuple[int, str], ...]
    has_ids: bool = True  # Otherwise they are line numbers, from 0.
    feature: str = ""  # TFDS names the file after its feature, with a hyphen for each slash.
    refusal: str = ""  # Why the Object Detection API would not load it.


def may_be_label_map(path: str) -> bool:
    return bool(_LIKELY_FILE.search(posixpath.basename(path)))


def load_label_map(path: str) -> LabelMap:
    """Raises ShardwiseError if the file cannot be read, or is no label map."""
    stated, name = f"The label map {printable(path)}", posixpath.basename(path)
    try:
        text = io.TextIOWrapper(io.BytesIO(storage.read_given(path, "label map")), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise ShardwiseError(f"{stated} is not UTF-8 text.") from None
    if _TEXT_PROTO.search(text) or name.endswith((".pbtxt", ".textproto")):
        classes = tuple(_items(text, stated))
        found = LabelMap(classes, refusal=_refusal(classes))
    elif name.endswith((".json", ".yaml", ".yml", ".csv", ".xml")):
        raise ShardwiseError(f"{stated} must be the Object Detection API's .pbtxt, or have one name on each line.")
    else:
        found = _listed(text, name.removesuffix(TFDS_ENDING) if name.endswith(TFDS_ENDING) else "")
    if not found.classes:
        raise ShardwiseError(f"{stated} has no classes.")
    return found


def _refusal(classes: tuple[tuple[int, str], ...]) -> str:
    if any(number < 0 for number, _ in classes):
        return "has a negative id"
    at_zero = [name for number, name in classes if number == 0]
    return "gives id 0 to a class that is not called background" if at_zero and "background" not in at_zero else ""


def _listed(text: str, feature: str) -> LabelMap:
    lines = [line.strip() for line in text.strip().split("\n")] if text.strip() else []
    numbered = [(int(found[1]), found[2]) for line in lines if (found := _NUMBERED.fullmatch(line))]
    # As TF-Slim and TensorFlow Lite write them. A list of names such as `5 euro` does not start at 0 or 1.
    if numbered and len(dict(numbered)) == len(lines) and min(numbered)[0] <= 1 and not feature:
        return LabelMap(tuple(numbered))
    return LabelMap(tuple(enumerate(lines)), has_ids=False, feature=feature)


def _items(text: str, stated: str) -> Iterator[tuple[int, str]]:
    parsed = _map_type()()
    try:
        # Merge, as in the Object Detection API. Keypoints, frequencies and hierarchies are of no concern here.
        text_format.Merge(text, parsed, allow_unknown_field=True)
    except text_format.ParseError as error:
        raise ShardwiseError(f"{stated} cannot be parsed: {printable(str(error)[:200])}") from None
    for place, item in enumerate(parsed.item, 1):  # type: ignore[attr-defined]
        if not item.HasField("id") or not (item.name or item.display_name):
            raise ShardwiseError(f"{stated} needs an id and a name in item {place}.")
        yield from ((item.id, name) for name in (item.display_name, item.name) if name)


@cache
def _map_type() -> type[Message]:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Map"))
