"""Writes an audit's folder, from inside the pipeline, so that a cloud job can outlive its launcher."""

import os
from collections.abc import Iterable

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise import storage
from shardwise.cores import PYTHON_TURN
from shardwise.outputs.report.folder import AuditFolder
from shardwise.outputs.report.html.map_plan import MapPlan
from shardwise.outputs.report.result import AuditResult
from shardwise.outputs.report.writing import Lines, Page, page_lines, write_outputs, write_page
from shardwise.state.dataset import DatasetProfile
from shardwise.state.spooling import AnyProfiles, load_profiles
from shardwise.wording import storable


class WriteAudit(beam.PTransform):
    """Takes the result, writes every output into `out` with report.json last, and emits that file's path."""

    def __init__(
        self,
        out: str | os.PathLike[str] | AuditFolder,
        shards: beam.PCollection[AnyProfiles],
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
            | "Describe" >> beam.FlatMap(_describe, AsSingleton(self._dataset), AsSingleton(plan))
            | "GroupIntoPages" >> beam.GroupByKey()
            | "WritePages" >> beam.Map(_write_page, self._folder)
        )
        return result | "WriteOutputs" >> beam.Map(_write, self._folder, AsSingleton(self._schema), AsList(pages))


def _plan_map(result: AuditResult) -> MapPlan:
    return result.map_plan()


def _describe(shards: AnyProfiles, dataset: DatasetProfile, plan: MapPlan) -> list[tuple[int, Lines]]:
    with PYTHON_TURN:
        return page_lines(load_profiles(shards), dataset, plan)


def _write_page(page: tuple[int, Iterable[Lines]], folder: AuditFolder) -> Page:
    return write_page(folder, *page)


def _write(result: AuditResult, folder: AuditFolder, schema: schema_pb2.Schema, pages: list[Page]) -> str:
    write_outputs(folder, result, schema, pages)
    return storable(folder.report)
