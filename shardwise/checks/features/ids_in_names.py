import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.stored.finding import Finding
from shardwise.wording import printable

MIN_NAMES = 1000

_ID = re.compile(r"[0-9a-fA-F-]{8,}(?<=[0-9a-fA-F])|\d+")
_MAX_RECORDS = 2  # For a name of the family to count as rare.


class IdsInNames(Check[None, None]):
    """A thousand or more names differ only in a number or a hash, and nine in ten are in only one or two records.

    The writer has probably put an id into the name, where it belongs in a value. No feature spec can list such names,
    their number grows with the data, and every tool that keeps something for each feature slows down.
    """

    code = "ids-in-names"
    severity = "warning"
    reads_features = True
    fix = "Have the writer keep the ids in one feature, and their values in another."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Finding]:
        if len(self.whole.features) < MIN_NAMES:
            return
        families = defaultdict(list)
        for feature, records in self.whole.features.presence():
            if not self.is_ignored(feature):
                families[_ID.sub("*", feature.name)].append((records, feature))
        for pattern, members in families.items():
            rare = sorted(feature for records, feature in members if records <= _MAX_RECORDS)
            # In a few records, every feature is rare.
            if len(rare) >= max(MIN_NAMES, 0.9 * len(members)) and self.whole.records.total > 10 * _MAX_RECORDS:
                yield self.finding(
                    f"There are {len(members):,} names like {printable(pattern)}, such as {printable(rare[0].name)},"
                    f" and {len(rare):,} of them are in only one or two records.",
                    Group(splits=frozenset(self.context.dataset.splits)),
                )
