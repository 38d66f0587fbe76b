"""Chunks with only the records that `head` is asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from shardwise.checks.comparisons.matching import Matching
from shardwise.checks.comparisons.partners import Partners
from shardwise.checks.inspection import Inspection, merge_evidence
from shardwise.checks.selection import Selection, context_for_selecting, needs_matches, select_records
from shardwise.checks.selectors import union
from shardwise.config import Config, Limits
from shardwise.duplicates.serial import find_all
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.meter import OnProgress
from shardwise.records.batch import Batch
from shardwise.records.chunks import Chunk
from shardwise.records.columns import FeatureId
from shardwise.state.profiling import merge_profiles, profile_shards
from shardwise.summary.roles import unmatched_roles


def matching(chunks: Iterable[Chunk], where: str, limits: Limits) -> Iterator[Chunk]:
    """Raises ShardwiseError for a bad condition. A name that no record has can be reported only at the end."""
    from shardwise.sql.filters import Filter

    condition = Filter.parse(where)
    seen: set[FeatureId] = set()
    for chunk in chunks:
        batch = Batch(chunk, limits)
        if len(seen) < limits.feature_names:
            seen.update(FeatureId.from_wire(*key) for key in batch.table.keys())  # noqa: SIM118
        yield replace(chunk, frames=batch.frames[condition.passes(batch)])
    condition.check_names(seen)


def named_by(
    chunks: Iterable[Chunk],
    names: Sequence[str],
    listing: Listing,
    config: Config,
    on_progress: OnProgress | None,
    partners: float = 0,
) -> Iterator[Chunk]:
    """The records that these findings or rules name. The whole input is checked first, and before this returns.

    With `partners`, at least so many records of repeats, leaks and conflicts come last, each with its partners.
    """
    context = context_for_selecting(listing, names, config)
    shards = list(profile_shards(listing, context.plan, config.workers, on_progress=on_progress))
    context = replace(context, dataset=merge_profiles(shards, config.limits.feature_names)[0])
    for mistake in unmatched_roles(config, context.dataset.whole):
        raise ShardwiseError(mistake)
    if needs_matches(names, config):
        context = replace(context, all_matches=find_all(listing, context.plan.identity, config, lists_all=True))
    selection = select_records(merge_evidence(map(Inspection(context).observe, shards)), context, names)
    if partners and any(isinstance(selector, Matching) for _, selector in selection.selectors):
        return _with_partners((Batch(chunk, config.limits) for chunk in chunks), selection, partners)
    return (_selected(Batch(chunk, config.limits), selection) for chunk in (chunks if selection.selectors else ()))


def _with_partners(batches: Iterable[Batch], selection: Selection, most: float) -> Iterator[Chunk]:
    partners = Partners((selector for _, selector in selection.selectors if isinstance(selector, Matching)), most)
    others = Selection(tuple(each for each in selection.selectors if not isinstance(each[1], Matching)))
    for batch in batches:
        partners.add(batch)
        yield _selected(batch, others)
    yield from partners.in_turn()


def _selected(batch: Batch, selection: Selection) -> Chunk:
    rows = union(rows for _, rows in selection(batch))
    return replace(batch.chunk, frames=batch.frames[rows])
