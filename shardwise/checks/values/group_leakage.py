from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.values.class_table import class_tables
from shardwise.checks.values.group_overlap import InGroups, Overlap
from shardwise.checks.values.resplitting import dividing_time, risk_of_mixing, split_again
from shardwise.checks.verdicts import Problem, Records, Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import MAX_LOCATIONS, Location, Tally
from shardwise.state.key_counts import is_among
from shardwise.state.shard import ShardProfile
from shardwise.summary.input_names import is_item
from shardwise.summary.role_names import hints_of, words_of
from shardwise.wording import counted, share

# Whom a model must generalize to, whatever else the records name.
_SUBJECTS = frozenset(["patient", "speaker", "participant", "episode"])


class GroupLeakage(Check[FeatureId, None]):
    """One patient, user or speaker has records in several splits.

    A model can recognise the person and not the class, so it scores better in validation than on new people.

    Name the feature with `--group`. A guessed group is left alone where sharing is by design: users who rate or click
    items, splits that are divided by time, and a label that names the group. The check is exact up to four million
    groups in a split, or 131,000 for a guessed one. Beyond that it follows a sample of them, and says so.
    """

    code = "group-leakage"
    severity = "error"
    grading = "error for a group that you named; at most a warning for a guessed one"
    fix = (
        "Split the data again with `--split-key`, which drops nothing. To keep the held-out splits as they are,"
        " `--reject group-leakage` drops those groups from training instead."
    )
    reads_features = True
    names_records = True

    @cached_property
    def _overlaps(self) -> dict[FeatureId, Overlap]:
        features = (feature for feature, _ in self.context.plan.values.groups if not self.is_ignored(feature))
        return {feature: Overlap.of(self.context, feature) for feature in features}

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, None, Group]]:
        for feature, sample in shard.profile.values.groups.items():
            overlap = self._overlaps.get(feature)
            if not overlap or sample.firsts is None or shard.shard.split not in overlap.leaking:
                continue
            if (is_leaking := is_among(sample.groups.keys, overlap.leaking[shard.shard.split])).any():
                places = sample.firsts[is_leaking]
                places = places[np.unique(places[:, 0], return_index=True)[1][:MAX_LOCATIONS]]
                first = tuple(Location(shard.shard.path, *place) for place in places.tolist())
                records = min(int(sample.groups.counts[is_leaking].sum()), shard.records)
                yield feature, None, Group.of(shard, Tally(records, first))

    def conclude(self, evidence: Mapping[FeatureId, Mapping[None, Group]]) -> Iterator[Verdict]:
        omitted, key = [], None
        # Splitting by the coarsest group, such as the patient, mostly keeps finer ones, such as the session, together.
        for overlap in sorted(self._overlaps.values(), key=lambda each: (not self._is_given(each), each.groups)):
            feature, design = overlap.feature, self._design(overlap)
            if feature not in evidence:
                reason = f"only a sample of about {overlap.share:.1%} of its groups was compared between the splits"
                omitted += [(feature, reason)] * (overlap.share < 1 and not design)
            elif design and "media" not in self.context.plan.roles.values():
                omitted.append((feature, f"the splits share its values, which seems meant, since {design}"))
            else:
                yield self._problem(overlap, evidence[feature][None], design, key)
                key = key or (None if design else feature)
        yield from self.skipping(omitted)

    def _is_given(self, overlap: Overlap) -> bool:
        return self.context.is_role_given(overlap.feature)

    def _design(self, overlap: Overlap) -> str:
        """Why the splits may be meant to share a guessed group, if they may."""
        feature, roles = overlap.feature, self.context.plan.roles
        if self._is_given(overlap):
            return ""
        if time := dividing_time(self.context):
            return f"they are divided by {time}"
        for label, counts in sorted(self.whole.values.classes.items()):
            if len(counts.numbers) + len(counts.names) == overlap.groups > 2 and self._mirrors(overlap, label):
                return f"{label} names the group"
        if not _SUBJECTS.isdisjoint(words_of(feature.name)):
            return ""
        if "key" not in hints_of(feature.name) and self._is_category(overlap):
            return "it has so few values that it may be a category"
        items = (each for each in sorted(roles) if each != feature and self._is_item(each))
        return f"the records are interactions, with {item}" if (item := next(items, None)) else ""

    def _mirrors(self, overlap: Overlap, label: FeatureId) -> bool:
        """Whether the classes have the same numbers of records as the groups."""
        classes, groups = self.whole.values.classes[label], self.whole.values.groups[overlap.feature].groups
        return sorted(classes.by_class().values()) == sorted(groups.counts.tolist())

    def _is_category(self, overlap: Overlap) -> bool:
        """As a flag `student`, a `client` such as "ios", or a school's `subject` is."""
        is_text = self.whole.feature(overlap.feature).commonest_kind == "bytes"
        has_signals = not {"media", "vector"}.isdisjoint(self.context.plan.roles.values())
        return overlap.groups <= (thresholds.MAX_NAMED_CATEGORIES if is_text and not has_signals else 2)

    def _is_item(self, feature: FeatureId) -> bool:
        hints, roles = hints_of(feature.name), self.context.plan.roles
        if is_item(feature):
            return True
        # Rows of two keys and next to nothing else can only be about how those two go together.
        others = sum(role not in ("id", "group", "time", "label") for role in roles.values())
        is_key = "key" in hints and "record" not in hints and roles[feature] == "category"
        return is_key and others <= 2 and {"media", "text", "tokens", "vector"}.isdisjoint(roles.values())

    def _problem(self, overlap: Overlap, found: Group, design: str, other_key: FeatureId | None) -> Problem:
        context, feature, is_exact = self.context, overlap.feature, overlap.share == 1
        about = "" if is_exact else "about "
        holding = {split: count for split in overlap.splits if (count := overlap.records_of(split, overlap.shared))}
        sizes = {split: context.dataset.splits[split].records.total for split in holding}
        parts = [f"{share(min(count, sizes[split]), sizes[split])} of {split}" for split, count in holding.items()]
        message = (
            f"{about}{overlap.scaled(len(overlap.shared)):,} of its {counted(overlap.groups, 'group')}".capitalize()
            + f" {'is' if len(overlap.shared) == 1 and is_exact else 'are'} in more than one split, with {about}"
            + f"{', '.join(parts[:-1])} and {parts[-1]}."
        )
        if design:
            message += f" That may be meant, since {design}."
        if not is_exact:
            message += f" The figures are from a sample of {overlap.share:.1%} of the groups."
            if context.is_selecting:
                advice = "Split again with --split-key" if self._is_given(overlap) else f"Add --group {feature}"
                message = f"{feature} has too many groups to find all their records. {advice}."
        fix = Fix(
            "To keep the held-out records instead, drop those groups from training with `--reject group-leakage`."
            * is_exact
            + " Audit the output too: a new split can part copies that are in different groups."
            * self._has_shared_copies
            + " If the splits may share it, give it another role in the config." * (not self._is_given(overlap)),
            steps=(split_again(context, feature, self._classes(), self._risk(overlap, design, other_key)),),
        )
        return self.problem(
            message,
            Records(InGroups(feature, overlap.leaking), found._replace(splits=frozenset(holding))),
            [feature],
            fix=Fix(fix.advice.strip(), steps=fix.steps * (not feature.is_list)),
            severity="error" if self._is_given(overlap) else "info" if design else "warning",
            is_usage=not is_exact and context.is_selecting,
        )

    @cached_property
    def _has_shared_copies(self) -> bool:
        """Whether a picture or a text comes twice in some split, beside different inputs."""
        found = self.context.matches.found if self.context.matches else {}
        within = [(key.kind, each.records) for key, each in found.items() if key.split == key.other]
        return sum(count * ((kind == "shared") - (kind == "repeat")) for kind, count in within) > 0

    def _classes(self) -> FeatureId | None:
        """The label to stratify by."""
        for table in class_tables(self.context):
            feature = table.features[0]
            if not feature.is_list and len(table.classes) <= thresholds.CATEGORY_VARIETY * table.counts.sum():
                return feature
        return None

    def _risk(self, overlap: Overlap, design: str, other_key: FeatureId | None) -> str:
        counts, records = self.whole.feature(overlap.feature), self.whole.records.total
        smallest = min(self.context.dataset.splits[split].records.total for split in overlap.splits)
        sizes = self.whole.values.groups[overlap.feature].groups.counts
        is_unlabelled = any(
            not all(table.counts[table.is_class].any(axis=0)[: len(overlap.splits)])
            for table in class_tables(self.context)
        )
        risks = {
            "sharing may be meant": bool(design),
            f"the data can be split by only one feature, and {other_key} comes first": bool(other_key),
            "the records that lack it would be rejected": counts.present - counts.empty.total < records,
            "a record can be in several groups": counts.length_range[1] > 1,
            "its kinds differ, so one group may be spelt in two ways": len(counts.kinds) > 1,
            "a split has no labels": is_unlabelled,
            "its groups are too few or too large to keep the shares": overlap.groups < 2 * len(overlap.splits)
            or np.median(sizes) > smallest * thresholds.COARSE_GROUPS,
        }
        return next((risk for risk, holds in risks.items() if holds), "") or risk_of_mixing(self.context)
