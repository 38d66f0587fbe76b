"""Finds the token sequences in the plan's sample, and how each is padded.

A record at fault gets no vote wherever that can be helped, so that the plan is the same at every rate of a fault.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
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
    if sample not in _found:
        roles = sampled_roles(sample, config)
        found = (_describe(sample, feature, roles, config) for feature in _candidates(sample, roles, config))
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


def _candidates(sample: Sample, roles: Mapping[FeatureId, Role], config: Config) -> list[FeatureId]:
    """A role rests on the first few records, which may all be empty, so other lists of integers are looked at too."""
    found = []
    for feature, role in roles.items():
        given = given_role(feature, config)
        may_be = role in ("tokens", "vector", "label") or (role in ("mask", "category", "quantity") and _named(feature))
        if given == "tokens" or (may_be and given in (None, "label") and not names.is_about_tokens(feature)):
            column = sample.column(feature)
            if column and len(column.ints) > max(len(column.rows), len(column.floats)):
                is_ranking_item = feature.is_list and column.lengths.max() > 1
                found += [feature] * (not is_ranking_item)
    return found


def _named(feature: FeatureId) -> bool:
    return names.is_text(feature) or "tokens" in hints_of(feature.name)


def _describe(
    sample: Sample, feature: FeatureId, roles: Mapping[FeatureId, Role], config: Config
) -> FoundSequence | None:
    tokens = RowValues.of(sample, feature, "int64")
    low, high, is_given = tokens.values.min(), tokens.values.max(), given_role(feature, config) == "tokens"
    if not is_given and (low < thresholds.LOWEST_TOKEN or high >= thresholds.MAX_VOCABULARY):
        return None
    pad, pads_left = _padding(tokens)
    has_few_ids = bool(high < thresholds.MIN_VOCABULARY)
    plain = TokenSequence(feature, pad, has_few_ids=has_few_ids).measure(sample)
    voters = _voters(plain)
    starts = _usual_start([row for row, _ in voters])
    # A sequence that was cut off may lack its end token.
    ends = _usual_start([row[::-1] for row, is_full in voters if not is_full or pad is None])
    inside = np.concatenate([np.empty(0, np.int64), *(row for row, _ in voters)])
    is_target = roles[feature] == "label" or names.is_target(feature)
    has_mask = any(names.is_attention_mask(other) or names.is_padding_mask(other) for other in masks_among(roles))
    is_text = is_given or names.is_text(feature) or (has_mask and (_named(feature) or roles[feature] == "tokens"))
    has_vocabulary = high >= thresholds.MIN_VOCABULARY and tokens.sizes.max() >= thresholds.MIN_TOKENS
    if not is_text:
        is_framed = bool(starts or ends) and len(voters) >= thresholds.MIN_FRAMED
        is_unused = not len(inside) or np.unique(inside).size <= _MAX_SPECIALS
        if _are_numbers(feature, inside, roles, is_framed) or not (has_vocabulary or (is_unused and _named(feature))):
            return None
        is_text = is_framed
    is_full = plain.tokens.is_present & (plain.before + plain.after == 0)
    is_fixed = np.ptp(tokens.sizes[tokens.is_present]) == 0
    is_packed = _has_segments(sample, roles, tokens) or bool(
        is_fixed and not starts and is_full.mean() > 1 - thresholds.MIN_PADDED
    )
    specials = {*starts, *ends, *([0] if pad is None else [])}
    ends_with_pad = (not ends or pad != 0) and _keeps_one_pad(sample, roles, plain)
    sequence = TokenSequence(feature, pad, pads_left, tuple(sorted(specials)), ends_with_pad, is_packed, has_few_ids)
    pad_share = float(np.mean(inside == pad)) if pad is not None and len(inside) else 0.0
    return FoundSequence(sequence, is_text, is_target, bool(ends), pad_share)


def _are_numbers(
    feature: FeatureId, inside: NDArray[np.int64], roles: Mapping[FeatureId, Role], is_framed: bool
) -> bool:
    """Whether a list that is not named as text may as well hold counts or readings, which are zero on a quiet day."""
    is_sparse = len(inside) >= thresholds.MIN_TOKENS and np.mean(inside == 0) > thresholds.SPARSE_VECTOR
    if is_sparse or are_measurements([inside]) or names.is_picture(feature):
        return True
    return not is_framed and (is_timed(roles) or names.may_be_readings(feature))


def masks_among(roles: Mapping[FeatureId, Role]) -> list[FeatureId]:
    return [feature for feature, role in roles.items() if role == "mask" or "mask" in hints_of(feature.name)]


def _padding(tokens: RowValues) -> tuple[int | None, bool]:
    """The id of which records have runs at one end, far more often than chance gives, and whether that is the start."""
    rows = np.flatnonzero(tokens.sizes > _PADDING_RUN)
    starts, ends = tokens.offsets[rows], tokens.offsets[rows + 1]
    heads, tails = (tokens.values[first[:, None] + np.arange(_PADDING_RUN)] for first in (starts, ends - _PADDING_RUN))
    is_fixed = len(rows) and np.ptp(ends - starts) == 0
    votes: Counter[tuple[int, bool]] = Counter()
    for is_left, (run, other) in enumerate([(tails, heads), (heads, tails)]):
        is_run = (run == run[:, :1]).all(axis=1) & (run[:, :1] != other).any(axis=1)
        votes.update((value, bool(is_left)) for value in run[is_run, 0].tolist())
    # Hidden prompts are runs of -100 at the start, and the ids that are used for padding beat a token that is repeated.
    ranked = sorted(votes, key=lambda vote: (-votes[vote] * (thresholds.USUAL_PAD_WEIGHT if vote[0] <= 0 else 1), vote))
    for pad, is_left in ranked[:1]:
        chance = np.mean((tails if is_left else heads)[:, 1] == pad) ** _PADDING_RUN
        least = (0 if pad <= 0 else thresholds.MIN_PADDED) if is_fixed else thresholds.MIN_PADDED_IN_BUCKETS
        if votes[pad, is_left] > max(least, thresholds.PADDING_OVER_CHANCE * chance * (pad > 0)) * len(rows):
            return pad, is_left
    return None, False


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
    """The tokens with which nearly all the rows start. It takes many rows to show a second."""
    found: list[int] = []
    for place in range(_MAX_SPECIALS if len(rows) >= thresholds.MIN_RECORDS else min(len(rows), 1)):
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
