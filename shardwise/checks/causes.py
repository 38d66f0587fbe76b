"""One cause gives one finding, although several checks may see it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from shardwise.checks.fixes import Edit, Reject
from shardwise.checks.registry import check_for
from shardwise.checks.verdicts import Problem, Topic
from shardwise.outputs.stored.finding import SEVERITIES
from shardwise.records.columns import FeatureId

# Of equally grave checks that see the same fault in the same records, the first here reports it.
_PREFERENCE = (
    "spec-mismatch",
    "schema-violation",
    "schema-change",
    "list-mismatch",
    "ragged-mismatch",
    "length-outlier",
    "length-conflict",
    "type-conflict",
    "presence-conflict",
    "non-finite",
)
_MATCHES = ("duplicate-records", "split-leakage", "conflicting-labels")


def by_cause(problems: Sequence[Problem]) -> list[Problem]:
    """The problems without those that another covers, and with those that differ only in their features as one.

    A problem is covered only by one that is as grave and has the same topic, and it hands its repairs on to that one.
    """
    problems = [each for each in problems if each.code not in _MATCHES or not _are_placeholders(each, problems)]
    kept = dict(enumerate(problems))
    by_feature: dict[tuple[FeatureId, Topic], list[int]] = defaultdict(list)
    for place in sorted(kept, key=lambda place: _rank(problems[place])):
        problem = problems[place]
        if not problem.topic or not problem.features:
            continue
        covering = [
            next((other for other in by_feature[feature, problem.topic] if _covers(problems[other], problem)), None)
            for feature in problem.features
        ]
        if covering[0] is None or None in covering:
            for feature in problem.features:
                by_feature[feature, problem.topic].append(place)
        else:
            kept[covering[0]] = _with_steps_of(kept[covering[0]], kept.pop(place))
    return list(_merge_alike(kept.values()))


def _are_placeholders(matches: Problem, problems: Iterable[Problem]) -> bool:
    """Whether records match only by a bad value that is already reported, such as one error page for many pictures."""
    places, count = matches.where.first, matches.where.hits
    for other in problems:
        named = other.where.first
        if not (places and named and other.is_at_least(matches.severity)) or other.code in _MATCHES:
            continue
        is_cut = other.where.hits > len(named)
        is_within = set(places[:2]) <= set(named) and all(at in named or (is_cut and at > named[-1]) for at in places)
        is_one_value = matches.code == "duplicate-records" and count + 1 == other.where.hits
        if is_within and (is_one_value or (other.code == "undecodable-content" and count <= other.where.hits)):
            return True
    return False


def _rank(problem: Problem) -> tuple[int, int]:
    """Whatever may cover a problem comes before it."""
    place = _PREFERENCE.index(problem.code) if problem.code in _PREFERENCE else len(_PREFERENCE)
    return SEVERITIES.index(problem.severity), -1 if check_for(problem.code).explains else place


def _covers(problem: Problem, other: Problem) -> bool:
    if other.code in check_for(problem.code).explains:
        is_within = set(other.where.paths) <= set(problem.where.paths) and other.where.splits <= problem.where.splits
        return other.where.hits <= problem.where.hits and is_within
    codes = {problem.code, other.code}
    # A change can be accepted, but no reader parses a conflict.
    if len(codes) == 1 or not codes <= set(_PREFERENCE) or codes == {"schema-change", "type-conflict"}:
        return False
    if not other.where.hits:
        return other.code == "length-conflict"  # It says no more than that the lengths differ.
    return _records(problem) == _records(other)


def _records(problem: Problem) -> Hashable:
    return problem.where.hits, problem.where.paths, problem.where.first[:1]


def _with_steps_of(problem: Problem, covered: Problem) -> Problem:
    """So that the flag which gave the graver finding does not take the other's fix out of fix.yaml."""
    # Where a more exact check confirms the fault and would drop the records, it is safe to repair them instead.
    is_confirmed = problem.safe_reject and covered.code in check_for(problem.code).explains
    edits = (step for step in covered.fix.steps if isinstance(step, Edit))
    steps = [replace(step, risk="") for step in edits if is_confirmed or not step.risk]
    own = problem.fix.steps
    if _records(problem) == _records(covered) and not problem.safe_reject and covered.safe_reject:
        own = (*(step for step in own if not isinstance(step, Reject)), covered.safe_reject)
    return replace(problem, fix=replace(problem.fix, steps=(*steps, *own)))


def _merge_alike(problems: Iterable[Problem]) -> Iterator[Problem]:
    alike: dict[Hashable, list[Problem]] = defaultdict(list)
    for place, problem in enumerate(problems):
        said = (problem.code, problem.severity, problem.message, problem.fix.advice, problem.fix.code, problem.where)
        alike[said if check_for(problem.code).merges_alike else place].append(problem)
    for first, *others in alike.values():
        features = tuple(sorted({name for each in (first, *others) for name in each.features}))
        steps = tuple(step for each in (first, *others) for step in each.fix.steps)
        yield replace(first, features=features, fix=replace(first.fix, steps=steps)) if others else first
