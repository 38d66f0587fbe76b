"""Finds the records of which no label counts in the loss."""

from dataclasses import dataclass

import numpy as np

from shardwise import thresholds
from shardwise.config import Config
from shardwise.records.columns import Columns, FeatureId
from shardwise.state.empty_records import Marker
from shardwise.state.media import BoolArray
from shardwise.state.row_values import RowValues
from shardwise.state.sampling import Sample
from shardwise.summary import input_names as names
from shardwise.summary.empty_plan import input_sequences
from shardwise.summary.roles import sampled_roles
from shardwise.summary.sequence_plan import MAX_SEQUENCES, find_sequences


@dataclass(frozen=True)
class MaskedLabels:
    """Each marker is a list, with the value that leaves a position out of the loss."""

    labels: tuple[Marker, ...] = ()
    loss_masks: tuple[Marker, ...] = ()

    def find(self, records: Columns) -> dict[FeatureId, BoolArray]:
        """The rows in which all the labels are masked, or else all the loss masks are off, under the first of those."""
        found, is_left = {}, np.ones(len(records), bool)
        for markers in filter(None, (self.labels, self.loss_masks)):
            found[markers[0].feature] = rows = is_left & np.logical_and.reduce([each.rows(records) for each in markers])
            is_left &= ~rows
        return found


def plan_masked_labels(sample: Sample, config: Config) -> MaskedLabels:
    """Only for token sequences, and not if a record has a class to learn from as well."""
    found, roles = find_sequences(sample, config), sampled_roles(sample, config)
    if not found:
        return MaskedLabels()
    inputs = {each.sequence.feature for each in input_sequences(sample, config)}
    targets = {each.sequence.feature: each.sequence for each in found if each.is_target}
    sizes = [each.sequence.measure(sample).tokens.sizes for each in found if each.sequence.feature in inputs]
    labels, loss_masks = [], []
    for feature, role in roles.items():
        is_label = role == "label" or names.is_label(feature) or feature in targets
        if feature in inputs or not (is_label or names.is_loss_mask(feature)):
            continue
        values = RowValues.of_numbers(sample, feature)
        if values.sizes.max() <= 1:
            if role == "label" and not names.is_side_task(feature):
                return MaskedLabels()
        elif names.is_loss_mask(feature):
            loss_masks.append(Marker(feature, 0))
        elif (values.values == thresholds.LOWEST_TOKEN).any():
            labels.append(Marker(feature, thresholds.LOWEST_TOKEN))
        elif (target := targets.get(feature)) and target.pad is not None and not target.has_few_ids:
            labels.append(Marker(feature, target.pad))
        elif any(np.mean(values.sizes == each) > thresholds.MAJORITY for each in sizes):
            labels.append(Marker(feature, -1 if values.values.min() == -1 else thresholds.LOWEST_TOKEN))
        elif feature in targets:
            labels.append(Marker(feature, thresholds.LOWEST_TOKEN if values.values.any() else 0))
    return MaskedLabels(tuple(labels[:MAX_SEQUENCES]), tuple(loss_masks[:MAX_SEQUENCES]))
