"""Tells a rerun of a night from a second table that was given the same history and date."""

import re
from collections.abc import Sequence

from shardwise.drift.history.night import Night
from shardwise.records.columns import FeatureId
from shardwise.state.hashes import HashSample
from shardwise.wording import counted, printable

_MOST = 0.5
# A date, with any time after it, or a Unix time. A short number may well be what tells two tables apart.
_WHEN = re.compile(r"(?<!\d)((19|20)\d\d([-_/]?\d\d){2}([-_T:./ ]?\d\d)*|1\d{9,12})(?!\d)")


def is_rerun(tonight: Night, recorded: Night, earlier: Sequence[Night]) -> bool:
    """Whether tonight's data is of the same table as the night that is `recorded` for its date.

    A repair may change the path and every record, so after a night that failed, similar features are enough.
    """
    ours, theirs = _features(tonight), _features(recorded)
    has_like_features = not ours or not theirs or len(ours & theirs) >= _MOST * max(len(ours), len(theirs))
    if _shares_records(tonight, recorded) or not _records(recorded):
        return True
    if recorded.failed and not recorded.accepted:
        usual = [night for night in earlier if night.is_learnt]
        return has_like_features or any(
            _place(night) == _place(tonight) or _features(night) == ours for night in [recorded, *usual[-1:]]
        )
    return has_like_features and (not recorded.origin or _place(recorded) == _place(tonight))


def describe(night: Night) -> str:
    return counted(_records(night), "record") + (f" from {printable(night.origin)}" if night.origin else "")


def _place(night: Night) -> str:
    return _WHEN.sub("*", night.origin)


def _records(night: Night) -> int:
    return sum(split.records for split in night.splits.values())


def _features(night: Night) -> set[FeatureId]:
    return {feature for split in night.splits.values() for feature in split.features}


def _shares_records(one: Night, other: Night) -> bool:
    ours, theirs = (HashSample.merge(split.hashes for split in night.splits.values()) for night in (one, other))
    return bool(ours and theirs and max(ours.share_in(theirs), theirs.share_in(ours)) >= _MOST)
