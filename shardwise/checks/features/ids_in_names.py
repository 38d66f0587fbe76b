import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Verdict
from shardwise.wording import printable

_ID = re.compile(r"[0-9a-fA-F-]{8,}(?<=[0-9a-fA-F])|\d+")


class IdsInNames(Check[None, None]):
    """A thousand or more names differ only in a number or a hash, and nine in ten are in only one or two records.

    The writer has probably put an id into the name, where it belongs in a value. No feature spec can list such names,
    their number grows with the data, and every tool that keeps something for each feature slows down.
    """

    code = "ids-in-names"
    severity = "warning"
    reads_features = True
    fix = "Have the writer keep the ids in one feature, and their values in another."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        if len(self.whole.features) < thresholds.MIN_NAMES_WITH_IDS:
            return
        families = defaultdict(list)
        for feature, records in self.whole.features.presence():
            if not self.is_ignored(feature):
                families[_ID.sub("*", feature.name)].append((records, feature))
        for pattern, members in families.items():
            rare = sorted(feature for records, feature in members if records <= thresholds.MAX_RECORDS_A_NAME)
            least = max(thresholds.MIN_NAMES_WITH_IDS, thresholds.SHARE_OF_NAMES_WITH_IDS * len(members))
            if len(rare) >= least and self.whole.records.total > thresholds.MIN_RECORDS:  # In fewer, all are rare.
                yield self.problem(
                    f"There are {len(members):,} names like {printable(pattern)}, such as {printable(rare[0].name)},"
                    f" and {len(rare):,} of them are in only one or two records.",
                    Group(splits=frozenset(self.context.dataset.splits)),
                )
