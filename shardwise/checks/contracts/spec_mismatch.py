from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import get_args

from shardwise.checks.contracts import repairs
from shardwise.checks.contracts.spec_entries import SpecEntry
from shardwise.checks.contracts.spec_rule import CODE, SpecFault, SpecRule, subject_of
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.verdicts import Skip, Topic, Verdict
from shardwise.config import Config
from shardwise.records.columns import FeatureId, Kind
from shardwise.state.rules import Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.wording import counted, listed, nearest, printable, share, span

_DTYPES: dict[Kind, str] = {"int64": "tf.int64", "float": "tf.float32", "bytes": "tf.string"}
_ZEROS: dict[Kind, str] = {"int64": "0", "float": "0.0", "bytes": "''"}
_TOPICS: dict[str, Topic | None] = {"refused": None, "kind": "kind", "positions_kind": "kind"}
_TOPICS |= dict.fromkeys(["absent", "absent_from_item", "no_kind"], "presence")
_MAX_SUGGESTIONS = 100


class SpecMismatch(RuleCheck):
    """TensorFlow's parser fails on records, given the feature dictionary of `--spec`.

    The parser is `tf.io.parse_example`, or with a dictionary of feature lists, `tf.io.parse_sequence_example`. There is
    a finding for each entry that fails, with an entry that would read every record. A default covers an absent feature,
    but not an empty list. Features that the dictionary does not read are ignored.
    """

    code = CODE
    severity = "error"
    fix = "Change the entry as the finding says, or drop the records with `shardwise normalize --reject spec-mismatch`."
    needs_exact_counts = True
    config_keys = ("spec",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterable[RecordRule]:
        return [SpecRule.load(config.spec, sample)] if config.spec else []

    def skip(self) -> Skip | None:
        return super().skip() if self.context.config.spec else Skip(self.code, "there is no --spec")

    @property
    def _is_of_ranking_lists(self) -> bool:
        return self.whole.record_type == "example_list"

    @cached_property
    def _entries(self) -> dict[Subject, SpecEntry]:
        rule = next(rule for rule in self.context.plan.rules if isinstance(rule, SpecRule))
        return {subject_of(entry): entry for entry in rule.entries}

    @cached_property
    def _near_names(self) -> dict[FeatureId, FeatureId]:
        """For the features that no record has, a similar one that no entry reads."""
        read = {feature for subject in self._entries for feature in subject}
        unread = [feature for feature in self.whole.features if feature not in read]
        lacking = [self._entries[subject].values for subject in sorted(self.totals)]
        found = {}
        for feature in [each for each in lacking if each not in self.whole.features][:_MAX_SUGGESTIONS]:
            if name := nearest(feature.name, [each.name for each in unread if each.is_list == feature.is_list]):
                found[feature] = feature._replace(name=name)
        return found

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        entry, failing = self._entries[subject], groups[None]
        if entry.refusal or not entry.kind:
            message = f"TensorFlow refuses the entry, whatever the record: {printable(entry.refusal or 'its dtype')}"
        else:
            problems = [(problem, groups[problem,].hits) for problem in get_args(SpecFault) if (problem,) in groups]
            said = [
                self._describe(entry, problem) + (f" in {hits:,}" if len(problems) > 1 else "")
                for problem, hits in problems
            ]
            where = f"{share(failing.hits, self.whole.records.total)}, in {self.name(failing)}"
            message = f"{_written(entry)} fails in {where}: {'; '.join(said)}"
        topics = {_TOPICS.get(str(label[0]), "length") for label in groups if label}
        fix, topic = self._fix(entry), topics.pop() if len(topics) == 1 else None
        yield self.problem(message.rstrip(".") + ".", self.records(subject, failing), subject, fix=fix, topic=topic)

    def _describe(self, entry: SpecEntry, problem: SpecFault) -> str:
        counts = self.whole.feature(entry.values)
        holder = "in an item it" if entry.is_of_items else "a step" if entry.is_list else "it"
        has_default = entry.form == "FixedLenFeature" and entry.may_be_absent
        uncovered = ", which a default does not cover" if has_default else ""
        if problem == "kind":
            owner = "it" if entry.value_key == entry.name else printable(entry.value_key)
            return f"{owner} is {listed(sorted(counts.kinds.keys() - {entry.kind}))}"
        if problem == "positions_kind":
            odd = [
                positions.name
                for positions in entry.position_features
                if self.whole.feature(positions).kinds.keys() - {"int64"}
            ]
            return f"{listed(odd)} should be int64"
        if problem == "length":
            size, takes_rows = entry.size or 0, entry.takes_any_multiple
            lengths = [each for each in counts.lengths if each and (each % size if takes_rows else each != size)]
            wanted = f"a multiple of {size:,}" if takes_rows else f"{size:,}"
            found = counted(1, "value") if lengths == [1] else f"{span(min(lengths), max(lengths))} values"
            return f"{holder} has {found} where the shape takes {wanted}"
        position_features = listed([positions.name for positions in entry.position_features])
        return {
            "absent": "it is absent",
            "absent_from_item": "an item lacks it",
            "no_kind": f"{'a step' if entry.is_list else 'its key'} has no kind{uncovered}",
            "empty": f"{holder} is an empty list{uncovered}",
            "indices": f"{printable(entry.value_key)} and {position_features} differ in length",
            "partitions": f"the values do not divide into the rows of {position_features or 'its partitions'}",
        }[problem]

    def _fix(self, entry: SpecEntry) -> Fix:
        fix, feature = self._advice(entry), entry.values
        if entry.refusal or not entry.kind:
            return fix
        if near := self._near_names.get(feature):
            return replace(fix, steps=(repairs.rename_to(feature, near, self.context),))
        faults = {str(label[0]) for label in self.totals[subject_of(entry)]}
        steps = repairs.cast_to(entry.kind, feature, self.context) if "kind" in faults else ()
        if steps and faults == {"kind"}:
            return replace(fix, steps=steps)
        risks = []
        if "positions_kind" in faults or ("kind" in faults and all(step.risk for step in steps)):
            risks.append(repairs.OTHER_KIND)
        if faults & {"absent", "absent_from_item", "no_kind", "empty"}:
            risks.append(repairs.risk_of_absence(feature, self.context))
        if "length" in faults:
            risks.append(repairs.risk_of_length(feature, entry.size or 0, self.context))
        return replace(fix, steps=steps, rejects=True, risk=next(filter(None, risks), ""))

    def _advice(self, entry: SpecEntry) -> Fix:
        features, wanted = self.whole.features, entry.values
        if wanted not in features and (other := wanted._replace(is_list=not wanted.is_list)) in features:
            place = "sequence_features of tf.io.parse_sequence_example" if other.is_list else "context_features"
            what = "a feature list" if other.is_list else "not a feature list"
            if self._is_of_ranking_lists:
                what, place = ("the items'", "items' dictionary") if other.is_list else ("the context's", "context")
            return self._offer(f"It is {what}. Move it to the {place}, as:", entry, [other])
        if near := self._near_names.get(wanted):
            return self._offer(f"No record has it, but some have {printable(near.name)}. Write:", entry, [near])
        if wanted not in features and not entry.refusal and not entry.position_features:
            return Fix("No record has it. Remove the entry, or correct the writer.")
        if entry.position_features or entry.partitions:
            kinds = list(self.whole.feature(wanted).kinds)
            if self.totals[subject_of(entry)].keys() == {("kind",)} and len(kinds) == 1:
                return Fix(f"Change its dtype to {_DTYPES[kinds[0]]}.")
            return self._offer(
                "Correct the writer, or read the parts as they are:", entry, [wanted, *entry.position_features]
            )
        return self._offer("To read every record, write:", entry, [wanted])

    def _offer(self, advice: str, entry: SpecEntry, features: list[FeatureId]) -> Fix:
        for feature in features:
            if len(kinds := self.whole.feature(feature).kinds) > 1:
                return Fix(
                    f"No entry can read {printable(feature.name)}, since it is {listed(sorted(kinds))} in different"
                    " records. `shardwise normalize` casts it to one kind."
                )
        return Fix(advice, tuple(f"{each.name!r}: {self._reader(entry, each)}," for each in dict.fromkeys(features)))

    def _reader(self, entry: SpecEntry, feature: FeatureId) -> str:
        """The entry that parses this feature in every record, and is the most like the user's."""
        counts = self.whole.feature(feature)
        kind = counts.commonest_kind or ("int64" if feature in entry.position_features else entry.kind) or "bytes"
        dtype, is_optional = _DTYPES[kind], counts.present < self.whole.records.total
        length = max(counts.lengths, default=0)
        is_of_steps = feature.is_list and not self._is_of_ranking_lists
        if feature.is_list and not is_of_steps:
            is_optional = sum(tally.total for tally in counts.lengths.values()) < self.whole.items
        has_bare_keys = "no_kind" in counts.marks and (is_of_steps or entry.argument != "features")
        if entry.form in ("VarLenFeature", "SparseFeature", "RaggedFeature"):
            return f"tf.io.{'RaggedFeature' if entry.form == 'RaggedFeature' else 'VarLenFeature'}({dtype})"
        if len(counts.lengths) != 1 or not length or has_bare_keys:
            return f"tf.io.{'RaggedFeature' if self.context.config.as_ragged else 'VarLenFeature'}({dtype})"
        shape = list(entry.shape or ()) if entry.size == length else [length] * (length > 1)
        if is_of_steps:
            return f"tf.io.FixedLenSequenceFeature({shape}, {dtype}{', allow_missing=True' * is_optional})"
        default = f"[{_ZEROS[kind]}] * {length}" if shape else _ZEROS[kind]
        return f"tf.io.FixedLenFeature({shape}, {dtype}{f', default_value={default}' * is_optional})"


def _written(entry: SpecEntry) -> str:
    shape = "" if entry.shape is None else f"{list(entry.shape)}, "
    return f"{entry.form}({shape}{_DTYPES[entry.kind or 'bytes']})"
