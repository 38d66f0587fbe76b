"""Pairs token sequences with their masks and lengths, and labels the records in which the two disagree."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.checks.rule_check import LeftOut
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import Columns, FeatureId
from shardwise.scanner import sequences
from shardwise.state.empty_records import Marker, marked_rows
from shardwise.state.media import BoolArray
from shardwise.state.row_values import RowValues
from shardwise.state.rules import RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.sequences import TokenSequence
from shardwise.summary import input_names as names
from shardwise.summary.empty_plan import fillers_of
from shardwise.summary.roles import given_role, sampled_roles
from shardwise.summary.sequence_plan import MAX_SEQUENCES, FoundSequence, find_sequences, masks_among

CODE = "padding-mismatch"
TOO_LONG, TOO_SHORT = "too long", "too short"  # The labels. A record that is both has the second.

_MAX_PARTNERS = 32


class Comparison(NamedTuple):
    """Each array has an element for each row."""

    is_compared: BoolArray
    is_too_long: BoolArray
    is_too_short: BoolArray
    is_one_run: BoolArray  # Whether what is kept is one run of tokens, from the end that has no padding.

    def share(self, rows: BoolArray) -> float:
        return float(np.mean(rows[self.is_compared])) if self.is_compared.any() else 0.0

    @property
    def agreement(self) -> float:
        return self.share(~self.is_too_long & ~self.is_too_short)


@dataclass(frozen=True)
class PaddingRule:
    """`partner` says how far the tokens of `sequence` go."""

    sequence: TokenSequence
    partner: FeatureId
    slack: int  # The pad ids that may belong to a text, where that id is a token too.
    fillers: tuple[Marker, ...]

    reads_personal_data = True  # So that it shares the work on the unmasked batch. Its labels hold no value.

    def compare(self, records: Columns) -> Comparison:
        raise NotImplementedError

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        found = self.compare(batch)
        if (is_wrong := found.is_compared & (found.is_too_long | found.is_too_short)).any():
            is_wrong &= ~marked_rows(self.fillers, batch)
            features = (self.partner, self.sequence.feature)
            yield RuleKey(CODE, features, (TOO_LONG,)), np.flatnonzero(is_wrong & ~found.is_too_short)
            yield RuleKey(CODE, features, (TOO_SHORT,)), np.flatnonzero(is_wrong & found.is_too_short)

    def _has_tokens(self, records: Columns) -> BoolArray:
        """Tokens that were wiped or overwritten are one fault, which `degenerate-record` reports."""
        rows = self.sequence.measure(records)
        return (rows.unpadded > 0) & ~rows.repeats


@dataclass(frozen=True)
class MaskRule(PaddingRule):
    is_inverted: bool = False  # Whether it marks the padding, and not the tokens.

    def compare(self, records: Columns) -> Comparison:
        tokens, mask = self.sequence.measure(records).tokens, RowValues.of_numbers(records, self.partner)
        is_kept = mask.values == 0 if self.is_inverted else mask.values != 0
        packed = sequences.compare(tokens.values, tokens.offsets, self.sequence.pad, is_kept.view("u1"), mask.offsets)
        before, after, hidden, switches = np.frombuffer(packed, np.int64).reshape(-1, 4).T
        padded_end, other_end = (before, after) if self.sequence.pads_left else (after, before)
        is_compared = self._has_tokens(records) & (mask.sizes == tokens.sizes)
        is_one_run = is_compared & (switches <= 1)
        is_one_run[is_one_run] = is_kept[
            (mask.offsets[1:] - 1 if self.sequence.pads_left else mask.offsets[:-1])[is_one_run]
        ]
        is_too_long = (padded_end > self.slack) | (other_end > max(self.slack, 1))
        return Comparison(is_compared, is_too_long, hidden > 0, is_one_run)


@dataclass(frozen=True)
class LengthRule(PaddingRule):
    offset: int = 0  # What it adds to the number of tokens. It may leave out the special ones.

    def compare(self, records: Columns) -> Comparison:
        rows = self.sequence.measure(records)
        is_compared, excess = self.excess(records)
        # A sequence that was cut off may keep the length that it had before.
        may_be_cut = (rows.unpadded == rows.tokens.sizes) & (self.sequence.pad is not None)
        is_too_long = (excess > self.offset + self.slack + np.minimum(rows.before, 1)) & ~may_be_cut
        is_too_short = excess < np.where(may_be_cut, min(self.offset, 0), self.offset)
        return Comparison(is_compared, is_too_long, is_too_short, is_compared)

    def excess(self, records: Columns) -> tuple[BoolArray, NDArray[np.int64]]:
        """Which rows have one length and some tokens, and by how much the length exceeds their number."""
        lengths, given = RowValues.of(records, self.partner, "int64"), np.zeros(len(records), np.int64)
        is_one = lengths.sizes == 1
        given[is_one] = lengths.values[lengths.offsets[:-1][is_one]]
        return is_one & self._has_tokens(records), given - self.sequence.measure(records).unpadded


def padding_rules(sample: Sample, config: Config) -> Iterator[RecordRule]:
    if not (found := find_sequences(sample, config)[:MAX_SEQUENCES]):
        return
    roles, fillers = sampled_roles(sample, config), fillers_of(sample, config)
    taken = {each.sequence.feature for each in found}
    masks = [mask for mask in masks_among(roles) if given_role(mask, config) in (None, "mask") and mask not in taken]
    for mask in [mask for mask in masks if names.is_attention_mask(mask) or not names.is_other_mask(mask)][
        :_MAX_PARTNERS
    ]:
        yield from _for_mask(
            sample, [MaskRule(each.sequence, mask, _slack(each), fillers) for each in _ranked(found, mask)]
        )
    for length in [feature for feature in roles if names.is_length(feature)][:_MAX_PARTNERS]:
        if ranked := [each for each in _ranked(found, length) if each.is_text or each.sequence.pad is not None]:
            yield from _for_length(
                sample, [LengthRule(each.sequence, length, _slack(each), fillers) for each in ranked]
            )


def _ranked(found: Sequence[FoundSequence], partner: FeatureId) -> list[FoundSequence]:
    """The likeliest first, for when the values do not choose."""
    return sorted(found, key=lambda each: (-names.shared_words(each.sequence.feature, partner), each.is_target))


def _slack(found: FoundSequence) -> int:
    """A pad id other than 0 is often the end-of-text token, unless the texts end with another."""
    sequence = found.sequence
    may_end_text = sequence.ends_with_pad or (bool(sequence.pad) and not found.has_end_token)
    by_chance = math.ceil(math.log(thresholds.PAD_RUN_CHANCE, min(found.pad_share, 0.99))) if found.pad_share else 0
    return max(int(may_end_text), by_chance)


def _for_mask(sample: Sample, rules: Sequence[MaskRule]) -> Iterator[RecordRule]:
    """A mask that is named for attention is one however often it is wrong. Any other must show that it is."""
    mask = rules[0].partner
    is_attention, is_padding = names.is_attention_mask(mask), names.is_padding_mask(mask)
    if is_padding or not is_attention or RowValues.of_numbers(sample, mask).values.min(initial=0) < 0:
        inverted = (replace(rule, is_inverted=True) for rule in rules)
        rules = [*rules, *(rule for rule in inverted if _is_padded_alike(rule, sample))]
    compared = [(rule, found) for rule in rules if (found := rule.compare(sample)).is_compared.any()]
    if not compared:
        return
    rule, found = max(compared, key=lambda each: each[1].agreement)
    one_run = found.share(found.is_one_run)
    if is_attention or (is_padding and one_run > thresholds.MAJORITY):
        yield rule
    elif one_run >= thresholds.MASK_AGREEMENT and rule.sequence.pad is not None:
        # Such a mask is also what a writer leaves who fills it with ones, but one that stops early may mark a prompt.
        fits = found.share(~found.is_too_short) if names.is_mask(mask) else found.agreement
        if fits > thresholds.MAJORITY:
            yield rule
        elif found.agreement:
            yield LeftOut(CODE, (mask,), "it differs from the padding in most records, and may mark something else")


def _is_padded_alike(rule: MaskRule, sample: Sample) -> bool:
    return rule.sequence.pad is not None and rule.compare(sample).agreement > thresholds.MAJORITY


def _for_length(sample: Sample, rules: Sequence[LengthRule]) -> Iterator[RecordRule]:
    """Other lengths, such as a prompt's or the number of words, fit the tokens only now and then."""
    compared = []
    for rule in rules:
        is_compared, excess = rule.excess(sample)
        if is_compared.any():
            offsets = range(-len(rule.sequence.specials), 2)
            usual = [each for each in offsets if np.mean(excess[is_compared] == each) > thresholds.MAJORITY]
            fitted = replace(rule, offset=usual[0] if usual else 0)
            compared.append((fitted, fitted.compare(sample), excess))
    if not compared:
        return
    rule, found, excess = max(compared, key=lambda each: each[1].agreement)
    rows = rule.sequence.measure(sample)
    counts_padding = found.share(found.is_too_long & (excess == rows.before + rows.after))
    fits = found.agreement + (counts_padding if rule.sequence.pad is not None else 0)
    is_named = names.is_sequence_length(rule.partner) and (len(rules) == 1 or found.agreement > 0)
    if (is_named and rule.sequence.pad is not None) or fits > thresholds.MAJORITY:
        yield rule
    elif is_named or names.is_bare_length(rule.partner) or found.agreement > thresholds.MAX_GUESS_FAULTS:
        yield LeftOut(CODE, (rule.partner,), "it differs from the tokens in most records, and may count something else")
