"""Finds the token sequences in the plan's sample, and how each is padded.

A record at fault gets no vote wherever that can be helped, so that the plan is the same at every rate of a fault.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.config.settings import Config, Role
from shardwise.records.columns import FeatureId
from shardwise.state.row_values import RowValues
from shardwise.state.sampling import Sample
from shardwise.state.sequences import MeasuredRows, TokenSequence
from shardwise.summary import input_names as names
from shardwise.summary.role_names import hints_of
from shardwise.summary.roles import given_role, sampled_roles

MAX_SEQUENCES = 16
_MAX_VOTERS = 256  # Records. More would cost time and change no choice.
_MAX_SPECIALS = 2  # At each end, as in XLNet's <sep> <cls>.
_PADDING_RUN = 3


class FoundSequence(NamedTuple):
    sequence: TokenSequence
    is_text: bool  # Whether more than its numbers shows that it holds tokens, and not items or counts.
    is_target: bool
    has_end_token: bool
    pad_share: float  # Of the tokens inside the sequences, where the pad id is an ordinary token too.


_found: WeakKeyDictionary[Sample, list[FoundSequence]] = WeakKeyDictionary()


def find_sequences(sample: Sample, config: Config) -> list[FoundSequence]:
    """In the order of their names. The work is done once for each sample."""
    if (sample := sample.original) not in _found:
        roles = sampled_roles(sample, config)
        features = _candidates(sample, roles, config)
        found = (_describe(sample, each, roles, given_role(each, config) == "tokens") for each in features)
        _found[sample] = [each for each in found if each]
    return _found[sample]


def plan_sequences(sample: Sample, config: Config) -> tuple[TokenSequence, ...]:
    """Those whose true lengths are counted. Labels that hide their prompts have none."""
    found = find_sequences(sample, config)[:MAX_SEQUENCES]
    return tuple(each.sequence for each in found if not (each.is_target and (each.sequence.pad or 0) < 0))


def are_measurements(rows: Sequence[NDArray[Any]]) -> bool:
    """Whether neighbours are alike, as in a time series. Token ids and an embedding's numbers are not."""
    values = np.concatenate([np.empty(0), *rows])[: 1 << 14]
    ranks = np.searchsorted(np.sort(values), values) - len(values) / 2
    if len(values) < thresholds.MIN_TOKENS or not np.ptp(ranks):
        return False
    ranks -= ranks.mean()
    return bool(ranks[1:] @ ranks[:-1] > (thresholds.SERIES_CORRELATION + 2 / len(values) ** 0.5) * (ranks @ ranks))


def is_timed(roles: Mapping[FeatureId, Role]) -> bool:
    return not {"time", "calendar"}.isdisjoint(roles.values())


def _candidates(sample: Sample, roles: Mapping[FeatureId, Role], config: Config) -> Iterator[FeatureId]:
    """A role rests on the first few records, which may all be empty, so other lists of integers are looked at too."""
    for feature, role in roles.items():
        hints = hints_of(feature.name)
        if role in ("tokens", "vector", "label") or "key" in hints or "tokens" in hints or names.is_text(feature):
            given, column = given_role(feature, config), sample.column(feature)
            is_allowed = given == "tokens" or (given in (None, "label") and not names.is_about_tokens(feature))
            has_lists = column and len(column.ints) > max(len(column.rows), len(column.floats))
            # A feature list with several values a step holds a ranking list's items, or a vector for each step.
            if column and has_lists and is_allowed and not (feature.is_list and column.lengths.max() > 1):
                yield feature


def _describe(
    sample: Sample, feature: FeatureId, roles: Mapping[FeatureId, Role], is_given: bool
) -> FoundSequence | None:
    tokens = RowValues.of(sample, feature, "int64")
    low, high = tokens.values.min(), tokens.values.max()
    if not is_given and (low < thresholds.LOWEST_TOKEN or high >= thresholds.MAX_VOCABULARY):
        return None
    pad, pads_left = _padding(sample, feature, tokens)
    has_few_ids = bool(high < thresholds.MIN_VOCABULARY)
    plain = TokenSequence(feature, pad, has_few_ids=has_few_ids).measure(sample)
    voters = _voters(plain)
    starts = _usual_start([row for row, _ in voters])
    # A sequence that was cut off may lack its end token.
    ends = _usual_start([row[::-1] for row, is_full in voters if not is_full or pad is None])
    inside = np.concatenate([np.empty(0, np.int64), *(row for row, _ in voters)])
    is_framed = any([*starts, *ends]) and len(voters) >= thresholds.MIN_FRAMED
    what = "text" if is_given else _what(sample, feature, roles, inside, is_framed)
    if what == "numbers":
        return None
    is_full = plain.tokens.is_present & (plain.before + plain.after == 0)
    is_stream = np.ptp(tokens.sizes) == 0 and not starts and is_full.mean() > 1 - thresholds.MIN_PADDED
    sequence = TokenSequence(
        feature,
        pad,
        pads_left,
        specials=tuple(sorted({*starts, *ends, *([0] if pad is None else [])})),
        ends_with_pad=(not ends or pad != 0) and _keeps_one_pad(sample, roles, plain),
        is_packed=bool(is_stream) or _has_segments(sample, roles, tokens),
        has_few_ids=has_few_ids,
    )
    is_target = roles[feature] == "label" or names.is_target(feature)
    pad_share = float(np.mean(inside == pad)) if pad is not None and len(inside) else 0.0
    return FoundSequence(sequence, what == "text", is_target, bool(ends), pad_share)


def _what(
    sample: Sample, feature: FeatureId, roles: Mapping[FeatureId, Role], inside: NDArray[np.int64], is_framed: bool
) -> Literal["text", "ids", "numbers"]:
    """Numbers, such as counts or readings, are zero on a quiet day. Ids may be of words, or of a user's purchases."""
    tokens = RowValues.of(sample, feature, "int64")
    has_vocabulary = tokens.values.max() >= thresholds.MIN_VOCABULARY
    is_named = names.is_text(feature) or names.may_be_text(feature) or "tokens" in hints_of(feature.name)
    masks = (mask for mask in masks_among(roles) if names.is_attention_mask(mask) or names.is_padding_mask(mask))
    has_mask = any(
        np.mean(RowValues.of_numbers(sample, mask).sizes == tokens.sizes) > thresholds.MAJORITY for mask in masks
    )
    if names.is_text(feature) or (has_mask and (is_named or has_vocabulary)) or (is_named and is_framed):
        return "text" if has_vocabulary or is_framed or not are_measurements([inside]) else "numbers"
    is_unused = is_named and np.unique(inside).size <= _MAX_SPECIALS
    is_sparse = len(inside) >= thresholds.MIN_TOKENS and np.mean(inside == 0) > thresholds.SPARSE_VECTOR
    is_long = tokens.sizes.max() >= thresholds.MIN_TOKENS
    if (
        not ((has_vocabulary and is_long) or is_unused)
        or is_sparse
        or names.is_picture(feature)
        or are_measurements([inside])
    ):
        return "numbers"
    if is_framed:
        return "text"
    are_tags = roles[feature] == "category" and not is_named and np.ptp(tokens.sizes) > 0
    return "numbers" if are_tags or is_timed(roles) or names.may_be_readings(feature) else "ids"


def masks_among(roles: Mapping[FeatureId, Role]) -> list[FeatureId]:
    return [feature for feature, role in roles.items() if role == "mask" or "mask" in hints_of(feature.name)]


def _padding(sample: Sample, feature: FeatureId, tokens: RowValues) -> tuple[int | None, bool]:
    """The id of which records have runs at one end, far more often than chance gives, and whether that is the start."""
    rows = np.flatnonzero(tokens.sizes > _PADDING_RUN)
    starts, ends = tokens.offsets[rows], tokens.offsets[rows + 1]
    heads, tails = (tokens.values[first[:, None] + np.arange(_PADDING_RUN)] for first in (starts, ends - _PADDING_RUN))
    is_fixed = len(rows) and np.ptp(ends - starts) == 0
    votes: Counter[tuple[int, bool]] = Counter()
    for is_left, (run, other) in enumerate([(tails, heads), (heads, tails)]):
        is_run = (run == run[:, :1]).all(axis=1) & (run[:, :1] != other).any(axis=1)
        votes.update((value, bool(is_left)) for value in run[is_run, 0].tolist())
    # The ids that are usual for padding beat a token that some records repeat.
    ranked = sorted(votes, key=lambda vote: (-votes[vote] * (thresholds.USUAL_PAD_WEIGHT if vote[0] <= 0 else 1), vote))
    for pad, is_left in ranked[:1]:
        least = (0 if pad <= 0 else thresholds.MIN_PADDED) if is_fixed else thresholds.MIN_PADDED_IN_BUCKETS
        if pad >= 0:
            by_chance = thresholds.PADDING_OVER_CHANCE * _runs_inside(TokenSequence(feature, pad).measure(sample), pad)
            once = 1 / len(rows) if pad and len(rows) >= thresholds.MIN_RECORDS else 0
            least = max(least, once, min(by_chance, thresholds.MAJORITY))
        if votes[pad, is_left] / len(rows) > least:
            return pad, is_left
    return None, False


def _runs_inside(rows: MeasuredRows, token: int) -> float:
    """How often a run of the token starts at a place inside the sequences, as one of spaces does in source code."""
    is_long = rows.unpadded > _PADDING_RUN
    starts, room = (rows.tokens.offsets[:-1] + rows.before)[is_long], rows.unpadded[is_long] - _PADDING_RUN
    places = (starts[:, None] + room[:, None] * np.linspace(0, 1, 10)[1:-1]).astype(np.int64).ravel()
    is_run = (rows.tokens.values[places[:, None] + np.arange(_PADDING_RUN)] == token).all(axis=1)
    return float(is_run.mean()) if len(is_run) else 0.0


def _voters(rows: MeasuredRows) -> list[tuple[NDArray[np.int64], bool]]:
    """Some distinct sequences without their padding, each with whether it had none."""
    chosen = np.flatnonzero((rows.unpadded > 0) & ~rows.repeats)
    lengths, found = rows.unpadded, {}
    for row in chosen.tolist():
        tokens = rows.tokens.row(row)[rows.before[row] :][: lengths[row]]
        found[tokens.tobytes()] = tokens, bool(rows.before[row] + rows.after[row] == 0)
        if len(found) == _MAX_VOTERS:
            break
    return list(found.values())


def _usual_start(rows: Sequence[NDArray[np.int64]]) -> list[int]:
    """The tokens with which nearly all the rows start. It takes several rows to show a second."""
    found: list[int] = []
    for place in range(_MAX_SPECIALS if len(rows) >= thresholds.MIN_FRAMED else min(len(rows), 1)):
        votes = Counter(int(row[place]) for row in rows if len(row) > place).most_common(1)
        if not votes or votes[0][1] < thresholds.SPECIAL_TOKEN_SHARE * len(rows):
            break
        found.append(votes[0][0])
    return found


def _has_segments(sample: Sample, roles: Mapping[FeatureId, Role], tokens: RowValues) -> bool:
    """Whether a feature numbers the texts of each record from 1, as those of packed sequences are."""
    for feature in filter(names.is_segments, masks_among(roles)):
        segments = RowValues.of(sample, feature, "int64")
        if np.array_equal(segments.offsets, tokens.offsets):
            firsts = segments.values[segments.offsets[:-1][segments.sizes > 0]]
            if segments.values.max() > 1 and np.mean(firsts == 1) > thresholds.MAJORITY:
                return True
    return False


def _keeps_one_pad(sample: Sample, roles: Mapping[FeatureId, Role], rows: MeasuredRows) -> bool:
    """Whether a mask usually keeps one pad id, which then is the end-of-text token."""
    is_padded = (rows.unpadded > 0) & (rows.before + rows.after > 0)
    for feature in masks_among(roles) if is_padded.any() else ():
        mask = RowValues.of_numbers(sample, feature)
        kept = np.diff(np.append(0, np.cumsum(mask.values != 0))[mask.offsets])
        if np.mean((kept == rows.unpadded + 1)[is_padded]) > thresholds.MAJORITY:
            return True
    return False
