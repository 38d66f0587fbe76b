"""The message types of a descriptor set, and which of them some records are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.outputs.specs.messages import parsed
from shardwise.wording import listed, printable, suggestion

RECORDS_TO_GUESS_FROM = 20

_HOW = "Make one with: protoc --include_imports --descriptor_set_out=FILE YOUR.proto"


def message_type(path: str, name: str | None, payloads: Sequence[bytes]) -> type[Message]:
    """The type with this name, or else the only one that the payloads fit. Raises ShardwiseError if there is none."""
    types = _load(path)
    if name is not None:
        return _named(types, name, path)
    candidates = [each for each in types if not each.startswith("google.protobuf.")] or list(types)
    fitting = [each for each in candidates if all(_fits(types[each], payload) for payload in payloads)]
    if len(fitting) == 1:
        return types[fitting[0]]
    if fitting:
        raise ShardwiseError(f"The records fit {listed(fitting, most=10)}. Choose one with --message NAME.")
    raise ShardwiseError(
        f"No message in {printable(path)} defines every field of the records. To read them as one all the same, add"
        f" --message NAME. It has {listed(candidates, most=10)}."
    )


def _load(path: str) -> dict[str, type[Message]]:
    shown = printable(path)
    found = parsed(descriptor_pb2.FileDescriptorSet, storage.read_given(storage.absolute(path), "descriptor set"))
    if not isinstance(found, descriptor_pb2.FileDescriptorSet) or not found.file:
        raise ShardwiseError(f"{shown} is not a descriptor set. {_HOW}")
    files = {file.name: file for file in found.file}
    if missing := sorted({str(name) for file in found.file for name in file.dependency} - files.keys()):
        raise ShardwiseError(f"The descriptor set {shown} lacks {listed(missing)}, which it imports. {_HOW}")
    try:
        outermost = message_factory.GetMessages(list(files.values()), descriptor_pool.DescriptorPool())
    except (TypeError, KeyError, ValueError) as error:
        raise ShardwiseError(f"The descriptor set {shown} is not valid: {printable(str(error))}") from None
    if not outermost:
        raise ShardwiseError(f"The descriptor set {shown} defines no message.")
    described = _with_nested(each.DESCRIPTOR for each in outermost.values())
    return dict(sorted((each.full_name, message_factory.GetMessageClass(each)) for each in described))


def _with_nested(descriptors: Iterable[Any]) -> Iterator[Any]:
    """Message descriptors, whose class depends on the implementation of protobuf."""
    for descriptor in descriptors:
        if not descriptor.GetOptions().map_entry:
            yield descriptor
            yield from _with_nested(descriptor.nested_types)


def _named(types: Mapping[str, type[Message]], name: str, path: str) -> type[Message]:
    """The package may be left out."""
    name = name.removeprefix(".")
    matching = [name] if name in types else [each for each in types if each.endswith(f".{name}")]
    if len(matching) == 1:
        return types[matching[0]]
    if matching:
        raise ShardwiseError(f"--message {name} could be {listed(matching, most=10)}. Give the whole name.")
    known = types if "." in name else sorted({each.rpartition(".")[2] for each in types})
    raise ShardwiseError(f"{printable(path)} has no message {printable(name)}. {suggestion(name, known)}")


def _fits(candidate: type[Message], payload: bytes) -> bool:
    """Almost any payload parses as almost any type, so it fits only if no field is left unknown."""
    if (message := parsed(candidate, payload)) is None:
        return False
    size = len(message.SerializePartialToString())
    message.DiscardUnknownFields()
    return len(message.SerializePartialToString()) == size
