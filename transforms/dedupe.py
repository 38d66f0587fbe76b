"""Removes repeated records from a rewrite."""

import apache_beam as beam

from shardwise.config.execution import Execution
from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.deduping import Copies, CopyFinder, Fingerprinted, without_copies
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.staging import StageBlocks


class FindCopies(beam.PTransform):
    """From blocks to the indexes of the records that repeat an earlier one of their split."""

    def __init__(self, finder: CopyFinder, execution: Execution) -> None:
        super().__init__()
        self._finder = finder
        self._execution = execution

    def expand(self, blocks: beam.PCollection[Block]) -> beam.PCollection[tuple[RunKey, Copies]]:
        found = blocks | "Fingerprint" >> beam.Map(self._finder.fingerprint)
        buckets = found | "Buckets" >> beam.FlatMap(_buckets) | Exchange(self._execution)
        across_blocks = buckets | "Match" >> beam.FlatMap(self._finder.match)
        return (found | "WithinBlocks" >> beam.FlatMap(_copies), across_blocks) | beam.Flatten()


def _buckets(found: Fingerprinted) -> list[tuple[int, bytes]]:
    return found.buckets


def _copies(found: Fingerprinted) -> list[tuple[RunKey, Copies]]:
    return found.copies


class DropCopies(beam.PTransform):
    """From blocks to the same blocks without the `copies` that `FindCopies` found. They wait in `scratch` meanwhile."""

    def __init__(self, copies: beam.PCollection[tuple[RunKey, Copies]], scratch: str) -> None:
        super().__init__()
        self._copies = copies
        self._scratch = scratch

    def expand(self, blocks: beam.PCollection[Block]) -> beam.PCollection[Block]:
        runs = (blocks | StageBlocks(self._scratch), self._copies) | beam.CoGroupByKey()
        return runs | "Drop" >> beam.FlatMap(without_copies)
