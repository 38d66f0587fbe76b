"""The part of feature_spec.py that describes the items of ranking lists."""

from shardwise.summary.schemas.inference import FeatureSchema
from shardwise.wording import counted, share, span


def item_feature(inferred: FeatureSchema, dtype: str, items: int) -> tuple[str, list[str]]:
    """The code that parses the feature in each of the data's `items`, and why."""
    counts, ragged = inferred.counts, f"tf.io.RaggedFeature({dtype})"
    if inferred.is_guess:
        return ragged, ["The key never has a kind, so tf.string is a guess."]
    present = sum(tally.total for tally in counts.lengths.values())
    presence = "every item" if present == items else share(present, items, "item")
    shortest, longest = counts.length_range
    if not 0 < shortest == longest:
        return ragged, [f"Variable: {span(shortest, longest)} values, in {presence}."]
    fixed = f"tf.io.FixedLenFeature({[] if longest == 1 else [longest]}, {dtype}"
    if present == items:
        return f"{fixed})", [f"Fixed: {counted(longest, 'value')} in every item."]
    return ragged, [
        f"Optional: {counted(longest, 'value')}, in {presence}.",
        f"With a default: {fixed}, default_value=...)",
    ]
