"""The counts for any set of records: a batch, a shard, a split or a dataset."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from shardwise.records.batch import Batch
from shardwise.records.chunks import locate
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.decoder import DecodedRecords, RecordType
from shardwise.records.tally import MAX_LOCATIONS, Tally, merge_by_key
from shardwise.state.by_value import ValueCounts
from shardwise.state.count_tables import CountTables
from shardwise.state.feature import FeatureProfile
from shardwise.state.feature_map import FeatureMap
from shardwise.state.hashes import HashSample
from shardwise.state.occurrences import IdentitySample
from shardwise.state.pairs import Pair, PairCounts
from shardwise.state.plan import ProfilePlan
from shardwise.state.rules import Rows, RuleTallies, merge_rule_tallies, tally_rules
from shardwise.state.sequences import TrueLengths, true_lengths_of
from shardwise.state.sizes import PayloadSizes

NAMES_KEPT_OVER_LIMIT = 1000  # Enough to show the real features. More would only slow a failed audit down.


@dataclass(frozen=True)
class Profile:
    """`Profile()` is the profile of no records. If `is_capped`, names were dropped and counts are lower bounds."""

    records: Tally = field(default_factory=Tally)
    features: FeatureMap = field(default_factory=FeatureMap)
    is_capped: bool = False
    pairs: Mapping[Pair, PairCounts] = field(default_factory=dict)
    rules: RuleTallies = field(default_factory=dict)
    types: Mapping[RecordType, Tally] = field(default_factory=dict)  # Of the records that have any key.
    items: int = 0  # In all the ranking lists.
    sizes: PayloadSizes | None = None  # Only of records that were not decoded, which have no features.
    hashes: HashSample | None = None  # Only if the plan asks for them.
    true_lengths: Mapping[FeatureId, TrueLengths] = field(default_factory=dict)  # Of the plan's token sequences.
    identities: IdentitySample | None = None  # Only if the plan asks for them.
    values: ValueCounts = field(default_factory=ValueCounts)

    @staticmethod
    def of(batch: Batch, plan: ProfilePlan) -> "Profile":
        hashes = HashSample.of_batch(batch, plan.hashes_payloads) if plan.samples_hashes else None
        return replace(
            Profile.of_records(batch, plan.pairs),
            rules=tally_rules(plan.rules, batch),
            hashes=hashes,
            values=ValueCounts.of(batch, plan.values),
            identities=IdentitySample.of(batch, plan.identity) if plan.identity and plan.samples_identities else None,
            true_lengths=true_lengths_of(batch, plan.sequences),
        )

    @staticmethod
    def of_records(records: DecodedRecords, pairs: Sequence[Pair]) -> "Profile":
        """Without rules, so the records need not come from a shard."""
        located = locate(records.origin, records.frames)
        profile = Profile(
            located,
            FeatureMap(CountTables.of(records)),
            records.first_row_over_limit is not None,
            {pair: PairCounts.of(pair, records) for pair in pairs if len(records)},
            types={
                name: located if len(rows) == located.total else _locate_rows(records, rows)
                for name, rows in records.rows_by_type().items()
            },
            items=int(records.item_counts().sum()),
        )
        return Profile.merge([profile], records.limits.feature_names) if profile.is_capped else profile

    @staticmethod
    def merge(parts: Sequence["Profile"], max_names: int) -> "Profile":
        """The profile of all the parts' records, with only the first names if there are more than `max_names`."""
        in_order = sorted((part for part in parts if part.records.total), key=lambda part: part.records.first)
        keys = list(dict.fromkeys(key for part in in_order for key in part.features.tables.keys))
        is_capped = len(keys) > max_names or any(part.is_capped for part in parts)
        if is_capped:
            kept = first_names(itertools.starmap(FeatureId.from_wire, keys), min(max_names, NAMES_KEPT_OVER_LIMIT))
            keys = [(feature.wire_name, feature.is_list) for feature in kept]
        tables = CountTables.merge([(part.records, part.features.tables) for part in in_order], keys)
        pairs = merge_by_key((part.pairs for part in parts), PairCounts.merge)
        rules = merge_rule_tallies(part.rules for part in parts)
        return Profile(
            Tally.merge(part.records for part in in_order),
            FeatureMap(tables),
            is_capped,
            pairs,
            rules,
            merge_by_key((part.types for part in parts), Tally.merge),
            sum(part.items for part in parts),
            PayloadSizes.merge(part.sizes for part in parts),
            HashSample.merge(part.hashes for part in parts),
            values=ValueCounts.merge([part.values for part in parts]),
            identities=IdentitySample.merge(part.identities for part in parts),
            true_lengths=merge_by_key((part.true_lengths for part in parts), TrueLengths.merge),
        )

    @cached_property
    def record_type(self) -> RecordType:
        """Almost any proto parses as an Example. A real one is recognised by having a feature with a kind."""
        if not self.features.has_kinds:
            return "other"
        counts = {name: tally.total for name, tally in self.types.items()}
        if "example_list" in counts and counts.pop("example_list") >= sum(counts.values()):
            return "example_list"
        return "sequence_example" if "sequence_example" in counts else "example"

    @property
    def mixes_lists(self) -> bool:
        """Whether some records are ranking lists, and others Examples or SequenceExamples."""
        return "example_list" in self.types and len(self.types) > 1

    def feature(self, feature: FeatureId) -> FeatureProfile:
        """The feature's counts, which if it never occurs say that every record lacks it."""
        return self.features.get(feature) or FeatureProfile(
            marks={"no_key": self.records} if self.records.total else {}
        )


def _locate_rows(records: DecodedRecords, rows: Rows) -> Tally:
    return locate(records.origin, records.frames[rows[:MAX_LOCATIONS]])._replace(total=len(rows))
