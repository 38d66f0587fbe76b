"""What the config's rules say about a table's column, and which rule to advise where they allow too little."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from shardwise.config.rewriting import FeatureRule, NormalizeSettings
from shardwise.config.section import matches
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.refusals import Refusals
from shardwise.wording import storable


class Trait(Enum):
    """What some of a column's values are like."""

    FRACTION = auto()
    NOT_FINITE = auto()
    BEYOND_INT64 = auto()
    LARGE = auto()  # Rounding to float32 would change a digit before the point.
    NEGATIVE = auto()
    EMPTY_TEXT = auto()


class Loss(Enum):
    """Each value completes a sentence about a column."""

    ROUNDED = "has numbers that float32 would round"
    OVERFLOW = "has numbers that are too large for float32"
    NOT_INT64 = "has numbers that int64 cannot hold"
    NANOSECONDS = "has times finer than the microseconds in which they are written"
    NULLS = "has nulls inside its lists, where an Example needs a value to keep the others in their places"
    TOO_DEEP = "has lists nested more than two deep, which an Example cannot hold"
    NO_MICROSECONDS = "has times that are no int64 number of microseconds"
    TYPE = "has a type that an Example cannot hold"


_WHEN_READ = {
    Loss.ROUNDED: "They are read to about 7 digits.",
    Loss.OVERFLOW: "They are read as text.",
    Loss.NOT_INT64: "They are read as text.",
    Loss.NANOSECONDS: "They are rounded down.",
    Loss.NULLS: "The nulls are left out.",
}


@dataclass
class ColumnRules:
    """The rule for one feature, and what the rows read so far have shown of it."""

    rule: FeatureRule
    kind: Kind = "bytes"
    traits: set[Trait] = field(default_factory=set)
    losses: set[Loss] = field(default_factory=set)  # Those that the rule does not allow.

    def advice(self) -> tuple[dict[str, object], str]:
        """The keys that let the column through with the least change to its values, and a sentence about them."""
        if self.losses & {Loss.TOO_DEEP, Loss.NO_MICROSECONDS, Loss.TYPE}:
            return {"drop": True}, "The rule leaves it out."
        keys: dict[str, object] = {}
        said = []
        if self.losses & {Loss.ROUNDED, Loss.OVERFLOW, Loss.NOT_INT64}:
            keys, sentence = self._for_numbers()
            said.append(sentence)
        if Loss.NANOSECONDS in self.losses:
            keys["lossy"] = True
            said.append("The rule leaves out the nanoseconds.")
        if Loss.NULLS in self.losses:
            keys["fill_nulls"] = self._unused_value(str(keys.get("cast", self.kind)))
            said.append("Choose another `fill_nulls` if your model expects one.")
        return keys, " ".join(said)

    def _for_numbers(self) -> tuple[dict[str, object], str]:
        if not self.traits & {Trait.FRACTION, Trait.NOT_FINITE, Trait.BEYOND_INT64}:
            return {"cast": "int64"}, "They are all whole, and int64 holds them exactly."
        if self.losses & {Loss.OVERFLOW, Loss.NOT_INT64}:
            return {"cast": "bytes"}, "Text holds them exactly."
        if Trait.LARGE in self.traits:
            instead = "`cast: float, lossy: true` would change digits before the point."
            return {"cast": "bytes"}, f"Text holds them exactly; {instead}"
        return {"cast": "float", "lossy": True}, "The rule keeps about 7 digits; `cast: bytes` would keep all, as text."

    def _unused_value(self, kind: str) -> object:
        if kind == "int64":
            return -(2**63) if Trait.NEGATIVE in self.traits else -1
        return ".nan" if kind == "float" else "<null>" if Trait.EMPTY_TEXT in self.traits else ""


class TableRules:
    """The rules for the columns of one file."""

    def __init__(self, settings: NormalizeSettings, kinds: Mapping[FeatureId, Kind] | None = None) -> None:
        """`kinds` are a schema's, which count as a `cast` where a rule has none."""
        self._settings = settings
        self._kinds = kinds or {}
        self._columns: dict[FeatureId, ColumnRules] = {}

    def __getitem__(self, feature: FeatureId) -> ColumnRules:
        if feature not in self._columns:
            rule = self._rule(feature)
            kind = self._kinds.get(feature._replace(name=rule.rename or feature.name))
            if kind and not rule.cast and not rule.drop:
                rule = rule.model_copy(update={"cast": kind})
            self._columns[feature] = ColumnRules(rule)
        return self._columns[feature]

    @property
    def has_losses(self) -> bool:
        return any(column.losses for column in self._columns.values())

    def allow_losses(self) -> Iterator[str]:
        """Forgets the losses so far, and gives a sentence on each."""
        for feature, column in self._columns.items():
            for loss in sorted(column.losses, key=lambda loss: loss.name):
                yield f"{feature} {loss.value}. {_WHEN_READ.get(loss, 'It is left out.')}"
            column.losses.clear()

    def check(self, outcome: str) -> None:
        """Raises ShardwiseError for the losses so far, with the rules that allow or avoid them."""
        refusals = Refusals.after(self._settings)
        for feature, column in self._columns.items():
            if column.losses:
                keys, sentence = column.advice()
                given = {} if "drop" in keys else column.rule.model_dump(mode="json", exclude_unset=True)
                losses = ", and ".join(loss.value for loss in Loss if loss in column.losses)
                refusals.add(feature, f"it {losses}. {sentence}", given | keys)
        refusals.check(way_out="To go on", outcome=outcome)

    def _rule(self, feature: FeatureId) -> FeatureRule:
        """As the plan of a rewrite will match it. Its own name's rule wins over patterns, of which a `drop` wins."""
        settings, name = self._settings, storable(feature.name)
        section = settings.list_rules if feature.is_list else settings.rules
        rules = [section[name]] if name in section else []
        if not rules:
            rules = [rule for key, rule in section.items() if _is_pattern(key, rule) and _matches(name, [key])]
            if any(rule.rename == name for rule in section.values()):
                rules = [rule for rule in rules if not rule.drop]
        names = [name, *(rule.rename for rule in rules if rule.rename)]
        is_kept = not settings.keep or any(_matches(each, settings.keep) for each in names)
        if not is_kept or any(rule.drop for rule in rules):
            return FeatureRule(drop=True)
        return FeatureRule.model_construct(
            **{key: getattr(rule, key) for rule in rules for key in rule.model_fields_set}
        )


def _is_pattern(key: str, rule: FeatureRule) -> bool:
    return ("*" in key or "?" in key) and rule.rename is None and rule.keep_length_as is None


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return matches(name, [text for pattern in patterns for text in (pattern, pattern.replace("[", "[[]"))])
