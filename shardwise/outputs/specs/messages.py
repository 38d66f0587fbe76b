"""Any protobuf message as JSON, for `shardwise head`: its fields by number, or by name if its type is known."""

import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import empty_pb2
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from shardwise.outputs.specs.shown_values import MAX_VALUES, shortened, shown_bytes, shown_float
from shardwise.scanner import native

MAX_NESTING = 100  # Protobuf's own limit, which also keeps well within Python's stack.

_VARINT, _FIXED64, _DELIMITED, _GROUP = range(4)  # Wire types. The only other one is fixed32.


def parsed(message_type: type[Message], payload: bytes | memoryview) -> Message | None:
    try:
        return message_type.FromString(bytes(payload))
    except DecodeError:
        return None


@dataclass(frozen=True)
class MessageReader:
    """Without a `message_type`, the wire format does not say what a value is, so each is shown as what it seems."""

    in_full: bool = False
    max_nesting: int = MAX_NESTING
    message_type: type[Message] | None = None

    def read(self, payload: memoryview) -> dict[str, Any]:
        """The keys of a record's line: `fields` if it is a message, and `payload` unless it is one of a known type."""
        if self.message_type and (message := parsed(self.message_type, payload)) is not None:
            return {"message": message.DESCRIPTOR.full_name, "fields": self._by_name(message, 1)}
        fields = self._if_message(bytes(payload), 0)
        return ({} if fields is None else {"fields": fields}) | {"payload": shown_bytes(payload, self.in_full)}

    def _each(self, values: Sequence[Any], show: Callable[[Any], Any]) -> list[Any]:
        return shortened(list(map(show, values if self.in_full else values[:MAX_VALUES])), len(values), "values")

    def _if_message(self, value: bytes, depth: int) -> dict[str, Any] | None:
        if depth > min(self.max_nesting, MAX_NESTING) or not _may_be_message(value):
            return None
        message = parsed(empty_pb2.Empty, value)
        return None if message is None else self._by_number(UnknownFieldSet(message), depth + 1)

    def _by_number(self, fields: Any, depth: int) -> dict[str, Any]:
        """Of an UnknownFieldSet. Each field is a list, since the wire format does not say which can repeat."""
        grouped = defaultdict(list)
        for field in fields:
            grouped[field.field_number].append(field)
        return {str(n): self._each(grouped[n], lambda field: self._untyped(field, depth)) for n in sorted(grouped)}

    def _untyped(self, field: Any, depth: int) -> Any:
        if field.wire_type == _VARINT:
            return field.data - (field.data >> 63 << 64)
        if field.wire_type == _DELIMITED:
            return self._if_message(field.data, depth) or shown_bytes(memoryview(field.data), self.in_full)
        if field.wire_type == _GROUP:
            return self._by_number(field.data, depth + 1) if depth <= min(self.max_nesting, MAX_NESTING) else "<group>"
        is_wide = field.wire_type == _FIXED64
        (number,) = struct.unpack("<d" if is_wide else "<f", field.data.to_bytes(8 if is_wide else 4, "little"))
        # Read as a float, an integer's bits mostly give an implausible number.
        if number and not 1e-30 < abs(number) < 1e30:
            return field.data
        return shown_float(number if is_wide else np.float32(number))

    def _by_name(self, message: Message, depth: int) -> dict[str, Any]:
        """Fields that the type does not define follow, by number."""
        shown = {}
        for field, value in message.ListFields():
            name = f"[{field.full_name}]" if field.is_extension else field.name
            shown[name] = self._field(field, value, depth)
        return shown | self._by_number(UnknownFieldSet(message), depth)

    def _field(self, field: FieldDescriptor, value: Any, depth: int) -> Any:
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_values = field.message_type.fields_by_name["value"]
            return {str(key): self._typed(of_values, value[key], depth) for key in sorted(value)}
        if isinstance(value, Sequence) and not isinstance(value, str | bytes):
            return self._each(value, lambda each: self._typed(field, each, depth))
        return self._typed(field, value, depth)

    def _typed(self, field: FieldDescriptor, value: Any, depth: int) -> Any:
        if isinstance(value, Message):
            return self._by_name(value, depth + 1) if depth <= self.max_nesting else f"<{value.DESCRIPTOR.name}>"
        if isinstance(value, str | bytes):
            return shown_bytes(memoryview(value.encode() if isinstance(value, str) else value), self.in_full)
        if isinstance(value, float):
            return shown_float(np.float32(value) if field.type == field.TYPE_FLOAT else value)
        if field.enum_type and value in field.enum_type.values_by_number:
            return field.enum_type.values_by_number[value].name
        return value


def _may_be_message(value: bytes) -> bool:
    """Much text parses as a message by chance.

    A value that is both counts as text, unless it starts with field 1's tag.
    """
    form = native.identify(value)[0]
    return form == "raw" or (form == "text" and value[0] in b"\t\n\r")
