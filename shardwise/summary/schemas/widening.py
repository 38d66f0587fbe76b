"""Widens one feature's domain just enough to hold the values that were seen."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.state.feature import FeatureProfile
from shardwise.summary.schemas.allowed import (
    Categories,
    MaxSize,
    Range,
    ZeroOrOne,
    allowed_values,
    domain_of,
    why_invalid,
)
from shardwise.summary.schemas.conformance import Outside
from shardwise.wording import bound, listed

_NUMBER_DOMAINS = {schema_pb2.INT: "int_domain", schema_pb2.FLOAT: "float_domain"}


def widen_domain(
    schema: schema_pb2.Schema, described: schema_pb2.Feature, counts: FeatureProfile, outside: Outside
) -> Iterator[str]:
    """Yields what it changes."""
    allowed, domain = allowed_values(schema, described), domain_of(schema, described)
    name, reasons = described.WhichOneof("domain_info"), outside.reasons
    if reason := why_invalid(schema, described):
        yield _remove(described, reason)
    elif "not_utf8" in reasons:
        yield _remove(described, "some values are not UTF-8")
    elif "not_number" in reasons:
        yield _remove(described, "some strings are not such numbers")
    elif reasons and isinstance(allowed, ZeroOrOne):
        yield _as_range(described, Range("int64", 0, 1), counts)
    elif reasons and isinstance(allowed, Range):
        ends = (counts.low, counts.high) if described.type != schema_pb2.BYTES else _ends_of_text(allowed, outside)
        yield from _widen_range(domain, name, ends, reasons)
    elif reasons and isinstance(allowed, MaxSize):
        domain.max_image_byte_size = max(map(int, outside.values or ()))
        yield f"raised max_image_byte_size from {allowed.size:,} to {domain.max_image_byte_size:,}"
    elif isinstance(allowed, Categories) and any(outside.exceeds(allowed.min_mass, split) for split in outside.mass):
        if name == "bool_domain":
            described.string_domain.value.extend(allowed.values)
            yield "replaced bool_domain with a string_domain"
        yield _add_strings(described, domain_of(schema, described), outside)
    yield from _tidy(schema, described)


def retype_domain(described: schema_pb2.Feature, earlier: object, counts: FeatureProfile) -> Iterator[str]:
    """For a feature whose type has changed, and whose domain allowed `earlier` values of the old type."""
    if isinstance(earlier, Range | ZeroOrOne) and described.type in _NUMBER_DOMAINS:
        yield _as_range(described, earlier if isinstance(earlier, Range) else Range("int64", 0, 1), counts)
    elif described.WhichOneof("domain_info"):
        yield _remove(described, "it was for the old type")
    described.ClearField("distribution_constraints")


def rounded_down(share: float) -> float:
    """To three decimals, or as many more as it takes to stay above 0."""
    digits = max(3, 1 - math.floor(math.log10(share))) if share > 0 else 0
    scaled = math.floor(share * 10**digits)
    return float((scaled - (scaled / 10**digits > share)) / 10**digits)


def _remove(described: schema_pb2.Feature, reason: str) -> str:
    described.ClearField("domain_info")
    described.ClearField("distribution_constraints")
    return f"removed the domain, because {reason}"


def _as_range(described: schema_pb2.Feature, earlier: Range, counts: FeatureProfile) -> str:
    old, new = described.WhichOneof("domain_info"), _NUMBER_DOMAINS[described.type]
    described.ClearField("domain_info")
    domain = getattr(described, new)
    domain.SetInParent()
    for field, end in (("min", min(earlier.low, counts.low)), ("max", max(earlier.high, counts.high))):
        if math.isfinite(end) and "infinite" not in counts.marks:
            _set_bound(domain, field, end)
    return f"replaced {old} with {'an' if new == 'int_domain' else 'a'} {new} that holds the old and the new values"


def _ends_of_text(allowed: Range, outside: Outside) -> tuple[float, float]:
    numbers = [allowed.parse(value.encode()) or 0 for value in outside.values or ()]
    return min(numbers, default=-math.inf), max(numbers, default=math.inf)


def _widen_range(domain: Any, name: str, ends: tuple[float, float], reasons: frozenset[str]) -> Iterator[str]:
    for field, reason, infinity, verb, end in (
        ("min", "low", "-inf", "lowered", ends[0]),
        ("max", "high", "+inf", "raised", ends[1]),
    ):
        old = bound(getattr(domain, field))
        if infinity in reasons or (reason in reasons and math.isinf(end)):
            domain.ClearField(field)
            yield f"removed {name}.{field}, which was {old}"
        elif reason in reasons:
            _set_bound(domain, field, end)
            yield f"{verb} {name}.{field} from {old} to {bound(getattr(domain, field))}"
    for field, reason in (("disallow_nan", "nan"), ("disallow_inf", "infinite")):
        if reason in reasons:
            domain.ClearField(field)
            yield f"removed {name}.{field}"


def _set_bound(domain: Any, field: str, end: float) -> None:
    if isinstance(domain, schema_pb2.FloatDomain):
        setattr(domain, field, np.float32(end).item())
        return
    if isinstance(end, float) and abs(end) >= 2**53:  # A profile holds the nearest double, which may be inside.
        end = math.nextafter(end, -math.inf if field == "min" else math.inf)
    setattr(domain, field, min(max(math.floor(end) if field == "min" else math.ceil(end), -(2**63)), 2**63 - 1))


def _add_strings(described: schema_pb2.Feature, domain: Any, outside: Outside) -> str:
    if outside.values is None:
        worst = max(outside.mass.values())
        mass = rounded_down(1 - worst)
        described.distribution_constraints.min_domain_mass = mass = mass if worst <= 1 - mass else mass * 0.999
        return f"lowered min_domain_mass to {mass:g}, because the other values are too many or too long to list"
    domain.value.extend(sorted(set(outside.values).difference(domain.value)))
    added = listed([repr(value[:60]) for value in outside.values[:5]], len(outside.values), 5)
    return f"added {added} to the string_domain" + (f" {described.domain}" if described.domain else "")


def _tidy(schema: schema_pb2.Schema, described: schema_pb2.Feature) -> Iterator[str]:
    """Removes what TFDV refuses whatever the data."""
    if described.WhichOneof("domain_info") in ("domain", "string_domain"):
        values = domain_of(schema, described).value
        if len(distinct := list(dict.fromkeys(values))) < len(values):
            values[:] = distinct
            yield "removed repeated values from the string_domain"
    elif described.HasField("distribution_constraints"):
        described.ClearField("distribution_constraints")
        yield "removed distribution_constraints, which need a string_domain"
