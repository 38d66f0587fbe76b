"""What the report says of token sequences: their padding, their true lengths, and those that were probably cut off."""

from collections.abc import Iterator

from shardwise import thresholds
from shardwise.checks.context import Context
from shardwise.outputs.stored.report import ReportedTokens
from shardwise.records.columns import FeatureId
from shardwise.state.profile import Profile
from shardwise.state.sequences import TokenSequence, TrueLengths
from shardwise.withholding import Withheld
from shardwise.wording import percent, printable, share, storable

_NEXT_LENGTHS = 8  # With which the longest is compared.


def reported_tokens(feature: FeatureId, profile: Profile, context: Context) -> ReportedTokens | None:
    """None unless the feature is a token sequence."""
    if not (lengths := profile.true_lengths.get(feature)):
        return None
    sequence = next(each for each in context.plan.sequences if each.feature == feature)
    limit = _limit(sequence, context.dataset.whole)
    full = lengths.longest if lengths.lengths[-1] == limit else None
    return ReportedTokens.model_validate(
        {
            "pad_id": None if Withheld.of(context.config).hides(feature) else sequence.pad,
            "padded_side": None if sequence.pad is None else "left" if sequence.pads_left else "right",
            "padding_share": 1 - lengths.tokens / lengths.stored if lengths.stored else 0,
            "min_length": lengths.lengths[0],
            "median_length": lengths.quantile(0.5),
            "p99_length": lengths.quantile(0.99),
            "max_length": lengths.lengths[-1],
            "is_packed": sequence.is_packed,
            "full_records": full.total if full else 0,
            "full_examples": [place._replace(shard=storable(place.shard))._asdict() for place in full.first]
            if full
            else [],
        }
    )


def _limit(sequence: TokenSequence, whole: Profile) -> int | None:
    """The length that no record can exceed: that of the padded lists, or one at which unpadded lists pile up."""
    lengths: TrueLengths = whole.true_lengths[sequence.feature]
    counts = whole.feature(sequence.feature)
    if sequence.pad is not None or len(lengths.lengths) == 1:
        return (counts.step_range if sequence.feature.is_list else counts.length_range)[1]
    *others, longest = lengths.records[-_NEXT_LENGTHS - 1 :]
    return lengths.lengths[-1] if longest >= thresholds.LENGTH_SPIKE * sum(others) / len(others) else None


def notes_on_tokens(context: Context) -> Iterator[str]:
    """Only where something can be gained or was lost."""
    whole = context.dataset.whole
    for sequence in context.plan.sequences:
        if not (tokens := reported_tokens(sequence.feature, whole, context)):
            continue
        if tokens.padding_share >= thresholds.MUCH_PADDING:
            yield (
                f"{percent(tokens.padding_share)} of {sequence.feature} is padding, and 99% of the records have at most"
                f" {tokens.p99_length:,} tokens. Batching by length or packing would train faster."
            )
        is_meant = sequence.is_packed or (tokens.min_length == tokens.max_length and not sequence.has_frame)
        if tokens.full_records and not is_meant:
            first, is_one = tokens.full_examples[0], tokens.full_records == 1
            yield (
                f"In {share(tokens.full_records, whole.records.total)}, {sequence.feature} fills its whole length of"
                f" {tokens.max_length:,}, and was probably truncated. {'That is' if is_one else 'The first is'}"
                f" {printable(first.shard.removeprefix(context.root))}, record {first.record:,}."
            )
