"""Writes blocks of records to scratch files."""

from functools import partial

import apache_beam as beam

from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.staging import StagedBlock, stage_block
from shardwise.storage.spill import Spool
from shardwise.transforms.spilling import Spill


class StageBlocks(beam.PTransform):
    """From blocks to their places in scratch files, by split and run."""

    def __init__(self, scratch: str, estimates_size: bool = False) -> None:
        super().__init__()
        self._spill = Spill(partial(Spool, scratch, partial(stage_block, estimates_size=estimates_size)))

    def expand(self, blocks: beam.PCollection[Block]) -> beam.PCollection[tuple[RunKey, StagedBlock]]:
        return blocks | beam.ParDo(self._spill).with_output_types(tuple[RunKey, StagedBlock])
