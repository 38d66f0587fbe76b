"""The values that a given schema's domain allows, as TFDV understands each kind of domain."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.records.columns import FeatureId
from shardwise.summary.schemas.curated import features_of, is_retired

# The types of feature on which TFDV accepts each domain that says something of single values.
_TYPES = {
    "int_domain": (schema_pb2.INT, schema_pb2.BYTES),
    "float_domain": (schema_pb2.FLOAT, schema_pb2.BYTES),
    "bool_domain": (schema_pb2.INT, schema_pb2.FLOAT, schema_pb2.BYTES),
    "string_domain": (schema_pb2.BYTES,),
    "domain": (schema_pb2.BYTES,),
    "image_domain": (schema_pb2.BYTES,),
}
_INTEGER = re.compile(rb"\s*([-+]?)0*(\d{1,19})\s*")
_DECIMAL = re.compile(rb"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)\s*", re.IGNORECASE)
_HEXADECIMAL = re.compile(rb"\s*[-+]?0x([\da-f]{1,99}(\.[\da-f]*)?|\.[\da-f]+)(p[-+]?\d{1,2})?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Range:
    """Numbers between two bounds. In a feature of bytes, they are written as text."""

    kind: Literal["int64", "float"]
    low: float = -math.inf
    high: float = math.inf
    allows_nan: bool = True
    allows_infinity: bool = True

    def parse(self, text: bytes) -> float | None:
        if self.kind == "int64":
            number = int(match[1] + match[2]) if (match := _INTEGER.fullmatch(text)) else None
            return number if number is not None and -(2**63) <= number < 2**63 else None
        if _DECIMAL.fullmatch(text):
            return float(text)
        return float.fromhex(text.decode()) if _HEXADECIMAL.fullmatch(text) else None


@dataclass(frozen=True)
class Categories:
    """Strings from a list. At least the share `min_mass` of a split's values must be from it."""

    values: tuple[str, ...]
    min_mass: float = 1.0

    @cached_property
    def encoded(self) -> frozenset[bytes]:
        return frozenset(value.encode() if isinstance(value, str) else value for value in self.values)


@dataclass(frozen=True)
class ZeroOrOne:
    pass


@dataclass(frozen=True)
class MaxSize:
    size: int


Allowed: TypeAlias = Range | Categories | ZeroOrOne | MaxSize


def allowed_values(schema: schema_pb2.Schema, described: schema_pb2.Feature) -> Allowed | None:
    """None if the feature's domain rules out no value, or is one that TFDV calls invalid."""
    name = described.WhichOneof("domain_info")
    if name not in _TYPES or is_retired(described) or why_invalid(schema, described):
        return None
    domain = domain_of(schema, described)
    if name == "image_domain":
        return MaxSize(domain.max_image_byte_size) if domain.HasField("max_image_byte_size") else None
    if name == "bool_domain":
        words = tuple(getattr(domain, field) for field in ("true_value", "false_value") if domain.HasField(field))
        return Categories(words) if described.type == schema_pb2.BYTES else ZeroOrOne()
    if name in ("domain", "string_domain"):
        return Categories(tuple(domain.value), described.distribution_constraints.min_domain_mass)
    low, high = domain.min if domain.HasField("min") else -math.inf, domain.max if domain.HasField("max") else math.inf
    if name == "int_domain":
        return Range("int64", low, high)
    return Range("float", low, high, not domain.disallow_nan, not domain.disallow_inf)


def domain_of(schema: schema_pb2.Schema, described: schema_pb2.Feature) -> Any:
    """The message of the feature's domain, whichever kind that is. A named one is at the top of the schema."""
    name = described.WhichOneof("domain_info")
    if name == "domain":
        return next((domain for domain in schema.string_domain if domain.name == described.domain), None)
    return getattr(described, name) if name else None


def why_invalid(schema: schema_pb2.Schema, described: schema_pb2.Feature) -> str | None:
    name = described.WhichOneof("domain_info")
    if name in _TYPES and described.type not in _TYPES[name]:
        return f"its {name} does not go with the type {schema_pb2.FeatureType.Name(described.type)}"
    if name and domain_of(schema, described) is None:
        return "the schema has no string_domain of the name that it gives"
    return None


def invalid_domains(schema: schema_pb2.Schema) -> Iterator[tuple[FeatureId, str]]:
    """The features whose domains cannot be applied, each with the reason."""
    for feature, described in features_of(schema).items():
        if not is_retired(described) and (reason := why_invalid(schema, described)):
            yield feature, reason
