"""The condition of `--where`. A filter that does not work would lose records, so it stops the run."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise.errors import ShardwiseError
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.sql.conditions import Condition


@dataclass(frozen=True)
class Filter:
    condition: Condition

    @staticmethod
    def parse(text: str) -> "Filter":
        return Filter(Condition.parse(text, "--where"))

    def passes(self, batch: Batch) -> NDArray[np.bool_]:
        """For each row. NULL does not pass. Raises ShardwiseError if there is a row without an answer."""
        answers = self.condition.evaluate(batch)
        for problem, rows in sorted(answers.problems.items(), key=lambda item: int(item[1][0])):
            shard, record, _ = batch.location(rows[0])
            raise ShardwiseError(f"--where cannot be evaluated on record {record} of {shard}: {problem}.")
        return answers.is_true

    def check_names(self, features: Collection[FeatureId]) -> None:
        """Raises ShardwiseError if the condition has a name that is not among the data's features."""
        if unknown := list(self.condition.unknown_names(features)):
            raise ShardwiseError(f"--where cannot be used. {' '.join(unknown)}")
