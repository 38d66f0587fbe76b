"""Which rule each feature gets, and the notes on rules that match no feature."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from shardwise.config.rewriting import FeatureRule, NormalizeSettings
from shardwise.config.section import matches
from shardwise.errors import ShardwiseError
from shardwise.records.columns import FeatureId
from shardwise.wording import listed, nearest, storable

Rules = Mapping[FeatureId, FeatureRule]


def given_rules(settings: NormalizeSettings, present: Collection[FeatureId]) -> Rules:
    """The config's rules by name or pattern. A name that is not UTF-8 is written there with escapes."""
    known = {FeatureId(storable(feature.name), feature.is_list): feature for feature in present}
    given = {FeatureId(name): rule for name, rule in settings.rules.items()}
    given |= {FeatureId(name, True): rule for name, rule in settings.list_rules.items()}
    return {known.get(feature, feature): rule for feature, rule in given.items()}


def rules_by_feature(given: Rules, features: Collection[FeatureId]) -> Rules:
    """An exact name wins over patterns. Of several patterns, one that drops wins, and otherwise all apply.

    What a rule writes under a new name is never dropped by a pattern, so a second run changes nothing.
    """
    patterns = {key: rule for key, rule in given.items() if _is_pattern(key, rule)}
    rules = {key: rule for key, rule in given.items() if key not in patterns or key in features}
    renames = [(key._replace(name=rule.rename), rule) for key, rule in rules.items() if rule.rename is not None]
    targets = {target for target, _ in renames}
    settled = {*rules, *(target for target, rule in renames if rule.model_fields_set != {"rename"})}
    settled |= {key._replace(name=rule.keep_length_as) for key, rule in rules.items() if rule.keep_length_as}
    for feature in sorted({*features, *targets} - settled) if patterns else ():
        found = [rule for key, rule in patterns.items() if _covers(key, feature)]
        if any(rule.drop for rule in found) and feature not in targets:
            rules[feature] = FeatureRule(drop=True)
        elif others := [rule for rule in found if not rule.drop]:
            rules[feature] = joined_rule(others, f"The patterns that match {feature}")
    return rules


def with_only(keep: Sequence[str], rules: Rules, present: Collection[FeatureId]) -> Rules:
    """The rules, and one that drops each feature that no pattern of `--keep` matches, by its old name or its new.

    Raises ShardwiseError for a pattern that matches nothing, since what it was meant for would be lost.
    """
    if not keep:
        return rules
    kept = set()
    for pattern in keep:
        if not (found := _kept_by(pattern, rules, present)):
            near = _near(FeatureId(pattern), sorted(present))
            hint = f" Did you mean {near!r}?" if near else " Give --keep once for each name." if "," in pattern else ""
            raise ShardwiseError(f"--keep {pattern!r} matches no feature, so nothing was written.{hint}")
        kept |= found
    return {**rules, **{feature: FeatureRule(drop=True) for feature in present if feature not in kept}}


def drops_any(settings: NormalizeSettings) -> bool:
    return bool(settings.keep) or any(rule.drop for rule in [*settings.rules.values(), *settings.list_rules.values()])


def to_drop(settings: NormalizeSettings, present: Collection[FeatureId]) -> list[FeatureId]:
    """Those of these features that a rule or `--keep` drops."""
    rules = rules_by_feature(given_rules(settings, present), present)
    kept = {each for pattern in settings.keep for each in _kept_by(pattern, rules, present)}
    return sorted(
        each for each in present if rules.get(each, FeatureRule()).drop or (settings.keep and each not in kept)
    )


def _kept_by(pattern: str, rules: Rules, present: Collection[FeatureId]) -> set[FeatureId]:
    texts = [pattern, pattern.replace("[", "[[]")]
    return {
        each
        for each in present
        for name in (each.name, rules.get(each, FeatureRule()).rename)
        if name and matches(name, texts)
    }


def joined_rule(rules: Sequence[FeatureRule], which: str) -> FeatureRule:
    """One rule with the keys of all of them but `rename`. `which` names them, if they disagree."""
    joined: dict[str, object] = {}
    for rule in rules:
        for key, value in rule.model_dump(exclude_unset=True, exclude={"rename"}).items():
            if joined.setdefault(key, value) != value and repr(joined[key]) != repr(value):  # NaN is not itself.
                raise ShardwiseError(f"{which} disagree about `{key}`.")
    return FeatureRule.model_construct(**joined)  # type: ignore[arg-type]


def unmatched_rules(given: Rules, rules: Rules, present: Collection[FeatureId], had_drops: bool) -> Iterator[str]:
    """A note on each rule that matches nothing.

    That alone is not an error, since the same rules must be able to run on their own output. Raises ShardwiseError if a
    `drop` seems to be meant for a feature that would stay, unless the data `had_drops` and so may be such output.
    """
    staying = [feature for feature in sorted(present) if feature not in rules or not rules[feature].drop]
    renamed = {key._replace(name=rule.rename) for key, rule in given.items() if rule.rename}
    unruled = [
        feature
        for feature in staying
        if feature not in given
        and feature not in renamed
        and "drop" not in rules.get(feature, FeatureRule()).model_fields_set
    ]
    for key, rule in given.items():
        is_pattern = _is_pattern(key, rule)
        if key in present or (is_pattern and any(_covers(key, feature) for feature in present)):
            continue
        new_name = key._replace(name=rule.rename or rule.keep_length_as or "")
        if _has_wildcard(key) and not is_pattern and new_name not in present:
            raise ShardwiseError(
                f"The rule for {key} writes {new_name}, so it must name one feature, and cannot be a pattern."
            )
        if is_pattern:
            note = f"A rule has the pattern {key}, which matches nothing in the data."
        else:
            note = f"A rule names {key}, which the data does not have."
        folded = [storable(key.name).casefold()]
        meant = [feature for feature in staying if matches(feature.name.casefold(), folded)]
        if rule.drop and not had_drops and (kept := _missed_by(key, meant, unruled)):
            raise ShardwiseError(
                f"{note} {listed(list(map(str, kept)))} would not be dropped, so nothing was written."
                f"{_how_to_name(key, kept[0])} To keep a feature, give it the rule {{drop: false}}."
            )
        if rule.drop:
            note += " It dropped nothing."
        elif rule.fill is not None and not (is_pattern or key.is_list or new_name in present):
            note += " Every record gets its `fill` value."
        if meant:
            note += _how_to_name(key, meant[0])
        elif near := _near(key, [feature for feature in staying if feature != new_name]):
            note += f" Did you mean {near!r}?"
        yield note


def _missed_by(key: FeatureId, meant: Sequence[FeatureId], unruled: Sequence[FeatureId]) -> list[FeatureId]:
    """The features with no rule of their own that `key` misses only by case or section, or else by a typo."""
    if kept := [feature for feature in meant if feature in unruled]:
        return kept
    near = _near(key, unruled)
    return [feature for feature in unruled if near and matches(feature.name, [near])]


def _has_wildcard(key: FeatureId) -> bool:
    return "*" in key.name or "?" in key.name


def _is_pattern(key: FeatureId, rule: FeatureRule) -> bool:
    """Brackets alone do not make a pattern: `x[0]` must not match `x0` on a day when the data lacks `x[0]`."""
    return _has_wildcard(key) and rule.rename is None and rule.keep_length_as is None


def _covers(pattern: FeatureId, feature: FeatureId) -> bool:
    """Brackets are tried as they stand too, so that `box[0]/*` matches `box[0]/left`."""
    text = storable(pattern.name)
    return pattern.is_list == feature.is_list and matches(feature.name, [text, text.replace("[", "[[]")])


def _how_to_name(key: FeatureId, meant: FeatureId) -> str:
    section = f", under `{'list_rules' if meant.is_list else 'rules'}`" * (meant.is_list != key.is_list)
    brackets = " Without * or ?, a name with brackets is not a pattern." * ("[" in key.name and not _has_wildcard(key))
    return f" Did you mean {storable(meant.name)!r}{section}?{brackets}"


def _near(key: FeatureId, features: Sequence[FeatureId]) -> str | None:
    names = [storable(feature.name) for feature in features]
    if key.name.endswith("*") and (near := nearest(key.name, [f"{name[: len(key.name) - 1]}*" for name in names])):
        return near
    return nearest(key.name, names)
