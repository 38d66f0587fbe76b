"""Writes an audit's folder, from inside the pipeline, so that a cloud job can outlive its launcher."""

import os
from collections.abc import Iterable

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise import storage
from shardwise.outputs.report.folder import AuditFolder
from shardwise.outputs.report.html.map_plan import MapPlan
from shardwise.outputs.report.result import AuditResult
from shardwise.outputs.report.writing import Line, Page, page_line, write_outputs, write_page
from shardwise.state.dataset import DatasetProfile
from shardwise.state.spooling import AnyProfile, load_profile
from shardwise.wording import storable


class WriteAudit(beam.PTransform):
    """Takes the result, writes every output into `out` with report.json last, and emits that file's path."""

    def __init__(
        self,
        out: str | os.PathLike[str] | AuditFolder,
        shards: beam.PCollection[AnyProfile],
        dataset: beam.PCollection[DatasetProfile],
        schema: beam.PCollection[schema_pb2.Schema],
    ) -> None:
        super().__init__()
        self._folder = out if isinstance(out, AuditFolder) else AuditFolder(storage.absolute(out))
        self._shards = shards
        self._dataset = dataset
        self._schema = schema

    def expand(self, result: beam.PCollection[AuditResult]) -> beam.PCollection[str]:
        plan = result | "PlanMap" >> beam.Map(_plan_map)
        pages = (
            self._shards
            | "Describe" >> beam.Map(_describe, beam.pvalue.AsSingleton(self._dataset), beam.pvalue.AsSingleton(plan))
            | "GroupIntoPages" >> beam.GroupByKey()
            | "WritePages" >> beam.Map(_write_page, self._folder)
        )
        return result | "WriteOutputs" >> beam.Map(
            _write, self._folder, beam.pvalue.AsSingleton(self._schema), beam.pvalue.AsList(pages)
        )


def _plan_map(result: AuditResult) -> MapPlan:
    return result.map_plan()


def _describe(shard: AnyProfile, dataset: DatasetProfile, plan: MapPlan) -> tuple[int, Line]:
    return page_line(load_profile(shard), dataset, plan)


def _write_page(page: tuple[int, Iterable[Line]], folder: AuditFolder) -> Page:
    return write_page(folder, *page)


def _write(result: AuditResult, folder: AuditFolder, schema: schema_pb2.Schema, pages: list[Page]) -> str:
    write_outputs(folder, result, schema, pages)
    return storable(folder.report)
