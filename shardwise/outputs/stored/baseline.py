"""An earlier audit, to compare with."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.outputs.statistics.withholding import mask_personal_data
from shardwise.outputs.stored.protos import read_statistics
from shardwise.outputs.stored.report import Report, load_report
from shardwise.outputs.stored.summaries import stored_summary
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import Summaries
from shardwise.summary.roles import Role


@dataclass(frozen=True)
class Baseline:
    """It travels as its path and is read where it is needed, which keeps a pipeline's graph small."""

    folder: str

    def __reduce__(self) -> tuple[type["Baseline"], tuple[str]]:
        return Baseline, (self.folder,)

    @cached_property
    def report(self) -> Report:
        return load_report(self.folder)

    @cached_property
    def statistics(self) -> dict[str, statistics_pb2.DatasetFeatureStatisticsList]:
        """By split, those that are there. An audit under --no-statistics has none."""
        found = {}
        for split, summary in self.report.splits.items():
            if (statistics := read_statistics(self.folder, split, summary.records, "baseline")) is not None:
                mask_personal_data(statistics)
                found[split] = statistics
        return found

    @cached_property
    def summaries(self) -> Summaries:
        return {split: stored_summary(self.report, split, self.statistics.get(split)) for split in self.report.splits}

    @cached_property
    def roles(self) -> dict[FeatureId, Role]:
        rows = [(FeatureId(name), row) for name, row in self.report.features.items()]
        rows += [(FeatureId(name, True), row) for name, row in self.report.feature_lists.items()]
        return {feature: row.role for feature, row in rows if row.role}

    def had_statistics(self, split: str) -> bool:
        """Whether its audit computed any for the split, even if their file has gone since."""
        summary = self.report.splits[split]
        return any(each.statistics for each in [*summary.features.values(), *summary.feature_lists.values()])

    def counterpart(self, split: str, splits: Collection[str]) -> str | None:
        """The baseline's split of the same name, or else its only split, if that is not one of `splits`."""
        earlier = self.report.splits
        if split in earlier:
            return split
        return min(earlier) if len(earlier) == 1 and min(earlier) not in splits else None


def find_baseline(given: str, may_be_missing: bool) -> Baseline | None:
    """Raises ShardwiseError if there is no finished audit there, or one that cannot be read."""
    baseline = Baseline(storage.absolute(given))
    if storage.at(baseline.folder).stat(f"{baseline.folder}/report.json"):
        _ = baseline.statistics
        return baseline
    if problem := _why_not_a_first_run(baseline.folder):
        raise ShardwiseError(f"The baseline {given} {problem}. Give the folder of a finished audit.")
    if may_be_missing:
        return None
    raise ShardwiseError(
        f"The baseline {given} has no report.json. If this is the first run, add --allow-missing-baseline."
    )


def _why_not_a_first_run(folder: str) -> str | None:
    if storage.at(folder).stat(f"{folder}/shards.jsonl"):
        return "is an audit without its report.json"
    return why_not_a_folder(folder)


def why_not_a_folder(folder: str) -> str | None:
    """None for a folder, and for a path at which there is simply nothing yet."""
    if storage.is_remote(folder):
        return None
    path = Path(folder)
    if dead := next((step for step in [path, *path.parents] if step.is_symlink() and not step.exists()), None):
        return f"leads to a dead link: {dead} points to {dead.readlink()}, which is not there"
    return "is a file" if path.is_file() else None
