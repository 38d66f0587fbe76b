"""Writes an audit's files. shards.jsonl is put together from pages, so that no step holds all of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise import storage
from shardwise.checks.context import Context
from shardwise.errors import ShardwiseError
from shardwise.outputs.report.fix_config import FixConfig
from shardwise.outputs.report.folder import AuditFolder
from shardwise.outputs.report.html.map_plan import MapPlan, MapRow
from shardwise.outputs.report.html.page import html_report
from shardwise.outputs.report.result import AuditResult
from shardwise.outputs.report.summaries import shard_line
from shardwise.outputs.specs.python import python_spec
from shardwise.outputs.statistics.declared import as_declared, with_parts
from shardwise.outputs.statistics.exports import Exports
from shardwise.outputs.statistics.withholding import withheld_statistics
from shardwise.outputs.stored.redacting import redacted_document
from shardwise.personal import is_mentioned
from shardwise.state.dataset import DatasetProfile
from shardwise.state.inventory import ShardEntry
from shardwise.state.profiling import ProfiledDataset
from shardwise.state.shard import ShardProfile
from shardwise.storage.parcel import Parcel
from shardwise.summary.schemas.domains import infer_domains
from shardwise.summary.schemas.inference import infer_schema
from shardwise.summary.schemas.proto import to_text
from shardwise.summary.schemas.resolution import normalized_schema
from shardwise.summary.schemas.withholding import withheld_anomalies, withheld_schema
from shardwise.withholding import Withheld

_FEATURES_A_PAGE = 100_000


class Page(NamedTuple):
    path: str
    inventory: list[ShardEntry]
    map_rows: list[MapRow]


Lines: TypeAlias = Parcel[ShardEntry, tuple[str, MapRow | None]]  # Each shard's line, and its row of the map.


def page_lines(shards: Iterable[ShardProfile], dataset: DatasetProfile, plan: MapPlan) -> list[tuple[int, Lines]]:
    """The shards' lines, by the page of shards.jsonl that they belong on."""
    shards_a_page = 1 + _FEATURES_A_PAGE // (len(dataset.whole.features) + 10)
    pages: dict[int, dict[ShardEntry, tuple[str, MapRow | None]]] = defaultdict(dict)
    for shard in shards:
        page = pages[shard.shard.number // shards_a_page]
        page[ShardEntry.of(shard)] = shard_line(shard, dataset.whole), plan.row(shard)
    return [(number, Parcel(page)) for number, page in pages.items()]


def write_page(folder: AuditFolder, number: int, parts: Iterable[Lines]) -> Page:
    path, in_order = f"{folder.scratch}/shards-{number:09d}", sorted(each for part in parts for each in part.items())
    storage.write(path, "".join(line for _, (line, _) in in_order).encode(), durable=False)
    return Page(path, [entry for entry, _ in in_order], [row for _, (_, row) in in_order if row])


def write_outputs(folder: AuditFolder, result: AuditResult, schema: schema_pb2.Schema, pages: Iterable[Page]) -> None:
    """Replace the folder's audit, or raise and leave it. Safe to run twice, even at once."""
    files, in_order = storage.at(folder.path), sorted(pages)
    context, fixes = result.context, FixConfig(result.problems, result.context)
    result = replace(result, report=result.report.model_copy(update={"safe_fix": fixes.safe_fix()}))
    redact = partial(redacted_document, given_paths=[folder.path, *_given_paths(context)])
    report = redact(plain_report := result.report.model_dump_json(indent=1))
    paths = (entry.path for page in in_order for entry in page.inventory)
    # The page and shards.jsonl quote only the report's names and the shards' paths, so they mostly need no search.
    if report == plain_report and not is_mentioned("\n".join(paths)):
        redact = partial(str)
    with folder.committing() as lock:
        if all(files.stat(page.path) for page in in_order):  # They are removed only once the report is there.
            drafts, tonight = folder.drafts(), context.tonight
            _write_drafts(drafts, result, schema, in_order, redact)
            storage.write(drafts.fix, fixes.text())
            storage.write(drafts.report, report)
            folder.replace_with(drafts, lock, partial(tonight.history.record, tonight.night) if tonight else None)
        elif not folder.holds(report):
            raise ShardwiseError(f"The scratch files in {folder.scratch} were removed while the audit ran.")
        folder.finish()


def _given_paths(context: Context) -> list[str]:
    config = context.config
    given = filter(None, [config.baseline, config.history, config.state, config.schema_file])
    return [context.root, *(path for _, path in context.commands.inputs), *map(storage.absolute, given)]


def _shown_statistics(context: Context, split: str, withheld: Withheld) -> bytes:
    if isinstance(context.statistics, Exports) and not withheld and not context.schema:
        return context.statistics.serialized(split)
    shown = withheld_statistics(context.statistics[split], withheld, context.config.statistics)
    if context.schema:
        shown = with_parts(as_declared(shown, context.schema), context.schema, context.dataset.splits[split])
    serialized: bytes = shown.SerializeToString()
    return serialized


def _write_drafts(
    folder: AuditFolder,
    result: AuditResult,
    schema: schema_pb2.Schema,
    in_order: list[Page],
    redact: Callable[[str], str],
) -> None:
    context, inventory = result.context, [entry for page in in_order for entry in page.inventory]
    dataset, as_ragged, withheld = context.dataset, context.config.as_ragged, Withheld.of(context.config)
    with storage.at(folder.path).create(folder.shards) as joined:
        for page in in_order:
            joined.write(redact(storage.read(page.path).decode()).encode())
    for split in context.statistics:
        storage.write(folder.statistics(split), _shown_statistics(context, split, withheld))
    for split, anomalies in context.anomalies.items():
        storage.write(
            folder.anomalies(split), withheld_anomalies(anomalies, withheld).SerializeToString(deterministic=True)
        )
    profiled = ProfiledDataset(dataset, inventory, context.root)
    spec = python_spec(profiled, as_ragged)
    if not context.plan.any_message:
        storage.write(folder.schema, to_text(withheld_schema(schema, withheld), infer_schema(dataset.whole).left_out))
        if result.updated_schema:
            storage.write(folder.updated_schema, result.updated_schema)
        domains = infer_domains(dataset.whole, context.summaries, withheld)
        storage.write(folder.normalized_schema, normalized_schema(dataset, domains, as_ragged))
        storage.write(folder.feature_spec, spec)
    map_rows = [row for page in in_order for row in page.map_rows]
    html = html_report(result.report, context, profiled, result.map_plan(), map_rows, spec)
    storage.write(folder.html, redact(html))
