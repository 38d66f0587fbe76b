"""One cause gives one finding, although several checks may see it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from shardwise.checks.check import names_in
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import SEVERITIES, Finding

# These check the data against an outside reference, so they can repeat a finding about a feature's shape or values.
_AGAINST_A_REFERENCE = ("spec-mismatch", "schema-violation", "schema-change")
_OF_LENGTHS = ("list-mismatch", "ragged-mismatch", "length-outlier", "length-conflict")
_RESTATED = (*_OF_LENGTHS, "type-conflict", "presence-conflict", "non-finite")
# In each pair, the first is a more specific form of the second, and covers at least the same records.
_COVERS = {("invalid-box", "non-finite"), ("label-mismatch", "rare-spelling")}
_PREFERENCE = tuple(dict.fromkeys([*_AGAINST_A_REFERENCE, *_RESTATED]))


def without_restatements(findings: Sequence[Finding]) -> list[Finding]:
    """Drop redundant findings.

    Of those that say the same about the same records, keep the most severe, and then the most specific.
    """
    kept: dict[tuple[FeatureId, Hashable], list[str]] = defaultdict(list)
    dropped = set()
    candidates = [found for found in findings if found.code in _PREFERENCE and found.count and names_in(found)]
    for found in sorted(candidates, key=lambda each: (SEVERITIES.index(each.severity), _PREFERENCE.index(each.code))):
        records = (found.count, found.shards, found.examples[:1])
        earlier = [kept[feature, records] for feature in names_in(found)]
        if all(any(_restates(found.code, code) for code in codes) for codes in earlier):
            dropped.add(id(found))
        else:
            for codes in earlier:
                codes.append(found.code)
    covering = [found for found in findings if any(found.code == code for code, _ in _COVERS)]
    dropped.update(id(found) for found in findings for other in covering if _covers(other, found))
    return [found for found in findings if id(found) not in dropped]


def _covers(found: Finding, other: Finding) -> bool:
    return (
        (found.code, other.code) in _COVERS
        and SEVERITIES.index(found.severity) <= SEVERITIES.index(other.severity)
        and set(names_in(other)) <= set(names_in(found))
        and other.count <= found.count
        and set(other.shards) <= set(found.shards)
    )


def _restates(code: str, other: str) -> bool:
    codes = {code, other}
    if codes == {"schema-change", "type-conflict"}:  # A change can be accepted, but no reader parses a conflict.
        return False
    return code != other and (codes <= set(_OF_LENGTHS) or not codes.isdisjoint(_AGAINST_A_REFERENCE))
