"""How the data was divided into splits, and the step that divides it again."""

from collections.abc import Iterator

from shardwise.checks.context import Context
from shardwise.checks.fixes import Rewrite
from shardwise.inputs.splits import DEFAULT_SPLIT, is_held_out, may_be_unlabelled
from shardwise.records.columns import FeatureId
from shardwise.state.profile import Profile
from shardwise.summary.role_names import hints_of, words_of
from shardwise.wording import storable

_PERIODS = frozenset(["day", "week", "month", "quarter", "year", "period", "t", "timestep"])
_SHARE_DIGITS = 6


def by_use(context: Context) -> list[str]:
    """The splits that have records: those for training, then for validation, then for testing."""
    sizes = {split: profile.records.total for split, profile in context.dataset.splits.items()}
    used = filter(sizes.get, sizes)
    return sorted(
        used, key=lambda each: (is_held_out(each), may_be_unlabelled(each), -sizes[each], each != "train", each)
    )


def dividing_time(context: Context) -> FeatureId | None:
    return next(dividing_times(context), None)


def dividing_times(context: Context) -> Iterator[FeatureId]:
    """The times by which the first split ends before the others start."""
    profiles = [context.dataset.splits[split] for split in by_use(context)]
    for feature, role in sorted(context.plan.roles.items()) if profiles[1:] else ():
        is_named = "time" in hints_of(feature.name) or not _PERIODS.isdisjoint(words_of(feature.name)[-1:])
        if (role == "time" or (is_named and role != "label")) and all(
            _precedes(profiles[0], later, feature) for later in profiles[1:]
        ):
            yield feature


def _precedes(first: Profile, later: Profile, feature: FeatureId) -> bool:
    """The cut may fall within one day."""
    if feature in first.values.dates and feature in later.values.dates:
        (start, end), (next_start, next_end) = first.values.dates[feature], later.values.dates[feature]
        return end <= next_start and start < next_end
    before, after = first.feature(feature), later.feature(feature)
    return before.low <= before.high <= after.low <= after.high and before.low < after.high


def risk_of_mixing(context: Context) -> str:
    """Why the splits' records may not be interchangeable, if they may not."""
    profiles = [context.dataset.splits[split] for split in by_use(context)]
    if time := dividing_time(context):
        return f"the splits are divided by {time}, which that would undo"
    if DEFAULT_SPLIT in context.dataset.splits:
        return f"the files of the split {DEFAULT_SPLIT} may not be meant for any other"
    complete = {feature for profile in profiles for feature in profile.features.present_in(profile.records.total)}
    if any(not profile.feature(feature).present for profile in profiles for feature in complete):
        return "a split lacks a feature that another always has"
    return ""


def split_again(context: Context, key: FeatureId | None, classes: FeatureId | None, risk: str) -> Rewrite:
    """With the same names and shares."""
    splits, total = by_use(context), context.dataset.whole.records.total
    sizes = {split: context.dataset.splits[split].records.total for split in splits}
    shares = {split: max(round(size / total, _SHARE_DIGITS), 10**-_SHARE_DIGITS) for split, size in sizes.items()}
    shares[max(sizes, key=sizes.__getitem__)] += 1 - sum(shares.values())
    flag = ",".join(f"{split}={share:.{_SHARE_DIGITS}f}".rstrip("0") for split, share in shares.items())
    features = {"rewrite.split_key": key, "rewrite.stratify": classes or key}
    settings = (("rewrite.split", flag), *((name, storable(each.name)) for name, each in features.items() if each))
    ways = [f" by {key}"] * bool(key) + [f", with each split's share of every class of {classes}"] * bool(classes)
    return Rewrite(action=f"split the data again{''.join(ways)}", risk=risk, settings=settings)
