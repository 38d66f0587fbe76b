"""Decides which features make a record's identity, and how likely two records are to match by chance."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.config import Config
from shardwise.records.columns import Column, FeatureId
from shardwise.scanner import row_hashes
from shardwise.state.identity import Hashes, Identity
from shardwise.state.sampling import Sample
from shardwise.summary.copies import are_copied
from shardwise.summary.empty_plan import plan_empty_records
from shardwise.summary.input_names import (
    is_about_item,
    is_about_picture,
    is_about_words,
    is_item,
    is_judge,
    is_of_episodes,
)
from shardwise.summary.role_clues import Clues
from shardwise.summary.role_names import hints_of, label_rank, words_of
from shardwise.summary.roles import Role, given_role, sampled_roles

_CONTENTS: tuple[Role, ...] = ("media", "text", "tokens", "vector")
_MAX_CONTENTS = 32
_MAX_NARROW = 256  # Features whose values are looked at for ids that have no such role.
_SLICES = 48  # Wide data is measured in this many groups of features.
_ANNOTATIONS = frozenset(["object", "objects", "bbox", "bboxes", "boxes", "segmentation", "mask", "masks"])
_PLACES = frozenset(["split", "fold", "subset", "shard"])  # They say where a record was put.
_DIGESTS = frozenset(["sha", "md", "hash", "digest", "checksum", "crc"])
_FILES = frozenset(["file", "filename", "filepath", "path", "url", "uri"])
_SECONDS = re.compile(rb"\d:\d\d:(?!00)\d\d")
_ACTS = frozenset(["action", "actions", "observation", "observations", "obs"])
_STEPS = frozenset(["t", "step", "tick", "period", "day", "week", "hour", "frame"])


def plan_identity(sample: Sample, config: Config, input_size: int = 0) -> Identity:
    """`input_size` is in bytes. It lets each shard of a large dataset keep fewer hashes."""
    sample = sample.original
    given: dict[FeatureId, Role] = {FeatureId(name): "label" for name in config.label}
    roles = sampled_roles(sample, config) | given
    identity = _Planner(sample, config, roles).identity()
    if keys := tuple(map(FeatureId, dict.fromkeys(config.duplicates.keys))):
        identity = Identity(identity.labels, identity.left_out, keys=keys, inputs=keys)
    records = input_size * len(sample) / max(sample.size, 1)
    return replace(identity, share=min(thresholds.SAMPLE_MARGIN * thresholds.SAMPLED_IDENTITIES / max(records, 1), 1))


class _Planner:
    def __init__(self, sample: Sample, config: Config, roles: Mapping[FeatureId, Role]) -> None:
        self._sample, self._config, self._roles = sample, config, roles

    def identity(self) -> Identity:
        roles, has_media = self._roles, "media" in self._roles.values()
        labels = {each for each in roles if self._is_label(each, has_media)}
        rest = [each for each in sorted(roles) if each not in labels]
        guessed = [each for each in rest if not given_role(each, self._config)]
        left_out = {each for each in rest if roles[each] == "id"} - set(guessed)
        left_out |= {*self._names_of(labels, guessed), *filter(self._is_place, guessed)}
        ids = {each for each in guessed if roles[each] == "id"} | set(filter(self._is_counter, guessed[:_MAX_NARROW]))
        raters = set(filter(self._is_rater, guessed[:_MAX_NARROW]))
        ids -= raters
        inputs = [each for each in rest if each not in left_out and each not in ids]

        contents = self._contents(inputs)
        if main := [each for each in contents if self._is_detailed(each)]:
            ids |= {each for each in guessed[:_MAX_NARROW] if each != main[0] and self._is_tag(each)} - raters
            # A picture is the same whenever it was fetched. Anything else at another time is another event.
            if roles[main[0]] == "media" and "group" not in roles.values():
                ids |= {each for each in guessed if roles[each] == "time"}
            else:
                ids -= {each for each in ids if self._is_step(each)}
        elif inputs:
            ids -= self._needed(ids, inputs)
        else:  # The inputs are elsewhere, and a file's name says where.
            files = {each for each in ids if not _FILES.isdisjoint(words_of(each.name))}
            ids -= files or {each for each in ids if self._is_step(each)}
        left_out |= ids
        if not (inputs := [each for each in rest if each not in left_out]):
            if rest and not (inputs := [each for each in rest if not self._restarts(each)]):
                return Identity(tuple(sorted(labels)), tuple(rest))
            left_out = set(rest).difference(inputs)
        if not inputs:
            inputs, labels = sorted(labels), set()
        contents = [each for each in contents if each not in left_out]
        # How often short texts match says nothing of the long ones, and the other way round.
        plain = [each for each in inputs if each not in contents or self._is_numeric(each)] if main else inputs
        bits = self._bits(plain)
        if self._has_steps():  # An agent meets the same state again and again, if only at each reset.
            contents, bits = [], 0.0
        empty, main = plan_empty_records(self._sample, self._config), [each for each in main if each in contents]
        media = [each for each in main if roles[each] == "media"]
        is_of_pictures = bool(media) and not any(map(is_item, roles))
        return Identity(
            tuple(sorted(labels)),
            tuple(sorted(left_out)),
            tuple(sorted(contents)),
            self._context(inputs, contents, main, is_of_pictures),
            empty=empty,
            skips_zeros=len(inputs) > 1 or bool(contents),
            is_telling=bits >= thresholds.TELLING_BITS,
            inputs=tuple(sorted(inputs, key=lambda each: each not in contents)),
            bits=bits,
            may_recur=all(self._is_numeric(each) and each not in dict(empty.vectors) for each in contents),
            has_unique_id=any(map(self._is_unique, left_out & ids)),
            is_of_events=any(roles[each] == "group" for each in inputs) and any(map(self._is_moment, inputs)),
            is_of_pictures=is_of_pictures,
            has_shapes=has_media and any(not _ANNOTATIONS.isdisjoint(words_of(each.name)) for each in labels),
        )

    def _context(
        self,
        inputs: Sequence[FeatureId],
        contents: Sequence[FeatureId],
        main: Sequence[FeatureId],
        is_of_pictures: bool,
    ) -> tuple[FeatureId, ...]:
        """The inputs beside what the records are about. Sizes and masks follow from that, so they stay with it."""
        roles = self._roles
        if all(map(self._is_numeric, main)):
            return ()
        has_media = any(roles[each] == "media" for each in main)
        subject = [each for each in contents if roles[each] == "media" or not has_media or self._is_article(each)]
        follows = is_about_picture if has_media else is_about_words
        context = [each for each in inputs if each not in subject and roles[each] != "mask" and not follows(each)]
        if not 0 < len(context) <= _MAX_CONTENTS:
            return ()
        distinct = self._distinct(subject)
        is_varied = is_of_pictures and distinct >= thresholds.MIN_RECORDS
        least = thresholds.PICTURE_VARIETY if is_varied else thresholds.SUBJECT_VARIETY
        return tuple(sorted(context)) if distinct >= least * self._distinct(inputs) else ()

    def _is_article(self, feature: FeatureId) -> bool:
        """Whether it is too long for a picture's caption, or for a question about it."""
        column = self._sample.column(feature) if self._roles[feature] == "text" else None
        return bool(column and np.sum(column.data == ord(" ")) >= thresholds.NEAR_EDITED_SIDE_WORDS * len(column.rows))

    def _is_numeric(self, feature: FeatureId) -> bool:
        return self._roles[feature] in ("vector", "quantity")

    def _is_rater(self, feature: FeatureId) -> bool:
        """Two people's equal ratings are no copies. A `uid` is a user beside an item, and otherwise a unique id."""
        if words_of(feature.name) == ("uid",):
            return any(map(is_about_item, self._roles))
        return is_judge(feature)

    def _is_moment(self, feature: FeatureId) -> bool:
        """Whether it is a time to the second or finer."""
        if self._roles[feature] != "time" or not (column := self._scalar(feature)):
            return False
        seconds = column.ints[column.ints > thresholds.COMPACT_DATES[1]] % 60
        texts = column.values("bytes").to_pylist()
        count = np.count_nonzero(seconds) + sum(bool(_SECONDS.search(text)) for text in texts)
        return bool(count > thresholds.MAJORITY * len(column.rows))

    def _is_unique(self, feature: FeatureId) -> bool:
        """A digest is equal wherever the inputs are, and small numbers may start again in each split."""
        if not (column := self._scalar(feature)) or not _DIGESTS.isdisjoint(words_of(feature.name)):
            return False
        is_serial = len(column.ints) and np.ptp(column.ints) <= thresholds.HASH_SPAN
        return not is_serial and self._distinct([feature]) >= max(
            thresholds.ID_VARIETY * len(self._sample), thresholds.MIN_RECORDS
        )

    def _restarts(self, feature: FeatureId) -> bool:
        """Whether it numbers the records from 0 or 1 in several shards or splits, and so matches by design."""
        column = self._scalar(feature)
        if not column or not self._is_counter(feature) or (first := column.ints.min()) > 1:
            return False
        return bool(np.sum(column.ints == first) > 1)

    def _has_steps(self) -> bool:
        """Whether each record is one step of an episode."""
        acts = any(not _ACTS.isdisjoint(words_of(each.name)) for each in self._roles)
        return acts and any(is_of_episodes(each) and self._scalar(each) for each in self._roles)

    def _hashes(self, features: Iterable[FeatureId], use: int = row_hashes.INPUTS) -> NDArray[Any]:
        uses = [(each.wire_name, each.is_list, use) for each in features]
        return row_hashes.hash_rows(self._sample.table, uses, row_hashes.NONE, 0, thresholds.TELLING_DETAIL)

    def _of(self, features: Iterable[FeatureId]) -> Hashes:
        return self._hashes(features)["inputs"]

    def _distinct(self, features: Iterable[FeatureId]) -> int:
        return len(np.unique(self._of(features)))

    def _scalar(self, feature: FeatureId) -> Column | None:
        """The column, if most records have one value in it."""
        column = None if feature.is_list else self._sample.column(feature)
        is_usual = column and len(column.rows) > thresholds.MAJORITY * len(self._sample)
        return column if column and is_usual and column.lengths.max() == 1 else None

    def _is_label(self, feature: FeatureId, has_media: bool) -> bool:
        """Second labels count too, and so do a picture's boxes and masks. Target text is a part of the example."""
        role = self._roles[feature]
        if role == "label" or given_role(feature, self._config) or role in ("text", "tokens"):
            return role == "label"
        is_annotation = has_media and not _ANNOTATIONS.isdisjoint(words_of(feature.name))
        return bool(label_rank(feature.name)) or (is_annotation and (role != "media" or self._has_other_media(feature)))

    def _has_other_media(self, feature: FeatureId) -> bool:
        media = (each for each, role in self._roles.items() if role == "media" and each != feature)
        return any(_ANNOTATIONS.isdisjoint(words_of(each.name)) for each in media)

    def _names_of(self, labels: Collection[FeatureId], features: Iterable[FeatureId]) -> Iterable[FeatureId]:
        """The categories that follow from the label, as `species` does from its number."""
        hashes = self._of(each for each in labels if self._roles[each] == "label")
        order = np.argsort(hashes)
        is_same = (hashes[order][1:] == hashes[order][:-1]) & (hashes[order][1:] != 0)
        if is_same.sum() < max(thresholds.MIN_RECORDS, thresholds.LABEL_REPEATS * len(order)):
            return
        named = (each for each in features if self._roles[each] in ("category", "text"))
        for feature in itertools.islice(named, _MAX_NARROW):
            values = self._of([feature])[order]
            changes = values[1:] != values[:-1]
            if changes.any() and not changes[is_same].any() and np.mean(values != 0) > thresholds.MAJORITY:
                yield feature

    def _is_place(self, feature: FeatureId) -> bool:
        return self._roles[feature] == "category" and not _PLACES.isdisjoint(words_of(feature.name)[-1:])

    def _is_counter(self, feature: FeatureId) -> bool:
        if self._roles[feature] not in ("id", "quantity", "category") or not (column := self._scalar(feature)):
            return False
        steps = np.diff(column.ints)
        is_long = len(steps) >= thresholds.MIN_RECORDS and np.ptp(column.ints) >= thresholds.MIN_RECORDS
        return bool(is_long and np.mean(steps == 1) > thresholds.COUNTER_STEPS)

    def _is_step(self, feature: FeatureId) -> bool:
        return "time" in hints_of(feature.name) or not _STEPS.isdisjoint(words_of(feature.name))

    def _is_tag(self, feature: FeatureId) -> bool:
        """Whether it names the record or its file, although its values repeat, or look like text or like media."""
        if self._roles[feature] in ("group", "time", "calendar") or not (column := self._scalar(feature)):
            return False
        if not (clues := Clues.of_column(column)) or clues.size > thresholds.MAX_TAG_BYTES:
            return False
        if "record" in hints_of(feature.name) or not _DIGESTS.isdisjoint(words_of(feature.name)):
            return True
        are_codes = all(" " not in text and not text.isalpha() for text in clues.strings)
        return clues.kind == "bytes" and are_codes and clues.variety >= thresholds.ID_VARIETY

    def _contents(self, inputs: Sequence[FeatureId]) -> list[FeatureId]:
        """The largest first. A text or a vector that many different records share describes something else."""
        lists = (each for each in inputs if self._roles[each] == "quantity" and self._is_series(each))
        features = [*(each for each in inputs if self._roles[each] in _CONTENTS), *lists]
        columns = filter(None, map(self._sample.column, features))
        largest = sorted(columns, key=lambda each: -(len(each.data) + 4 * (len(each.ints) + len(each.floats))))
        records = self._distinct(inputs) if largest else 0
        return [
            column.feature
            for column in largest[:_MAX_CONTENTS]
            if self._roles[column.feature] == "media"
            or self._distinct([column.feature]) >= thresholds.CONTENT_VARIETY * min(records, len(column.rows))
        ]

    def _is_series(self, feature: FeatureId) -> bool:
        """It goes by the longest, since the usual length, which decides the role, changes from sample to sample."""
        column = self._sample.column(feature)
        return feature.is_list or bool(column and len(column.floats) and column.lengths.max() >= thresholds.MIN_TOKENS)

    def _is_detailed(self, feature: FeatureId) -> bool:
        detail = self._hashes([feature], row_hashes.MEASURED)["detail"]
        return bool(np.mean(detail >= thresholds.TELLING_DETAIL) > thresholds.MAJORITY)

    def _needed(self, ids: Collection[FeatureId], inputs: Sequence[FeatureId]) -> set[FeatureId]:
        """The ids of plain rows that tell apart what the inputs cannot: a series, an item, a step in time, an event."""
        needed = set(filter(self._is_step, ids))
        if not (ids := set(ids) - needed):
            return needed
        is_weak = self._bits([*inputs, *needed]) < thresholds.TELLING_BITS
        records, has_time = self._distinct([*inputs, *needed, *ids]), "time" in self._roles.values()
        _, firsts = np.unique(self._of([*inputs, *needed, *ids]), return_index=True)
        _, alike = np.unique(self._of([*inputs, *needed])[firsts], return_counts=True)
        # A copy under a new id comes once or twice. Rows that are alike by nature, such as cancelled orders, pile up.
        are_alike = is_weak and alike.max(initial=0) >= thresholds.ALIKE_BY_NATURE
        for feature in ids:
            repeats = self._distinct([feature]) < thresholds.ID_VARIETY * records
            if repeats and self._is_counter(feature) and not has_time:
                continue  # It starts again in each shard or split, so it would match by design.
            hints = hints_of(feature.name)
            if are_alike or (is_weak and (repeats or ("key" in hints and "record" not in hints))):
                needed.add(feature)
        return needed

    def _bits(self, features: Sequence[FeatureId]) -> float:
        """A low estimate of how rarely two records agree in all of these features.

        Features depend on each other, so they are measured together, in blocks just large enough to tell the sample's
        different records apart. That is all that a sample can show, and each block counts for as much.
        """
        _, rows, counts = np.unique(self._of(features), return_index=True, return_counts=True)
        if len(rows) < 2:
            return 0.0
        if np.sum(counts > 2) >= thresholds.ALIKE_BY_NATURE and not are_copied([*np.bincount(counts).tolist(), 0]):
            return math.log2(counts.sum() ** 2 / (counts @ counts))  # They are drawn from a few, such as products.
        pairs, step = len(rows) * (len(rows) - 1) / 2, math.ceil(len(features) / _SLICES)
        slices = [features[start : start + step] for start in range(0, len(features), step)]
        hashed = sorted(((self._of(each)[rows], each) for each in slices), key=lambda pair: -len(np.unique(pair[0])))
        bits, block, members, matches = 0.0, np.zeros(len(rows), np.uint64), list[FeatureId](), pairs
        for hashes, some in hashed:
            members += some
            block += hashes
            counts = np.unique(block, return_counts=True)[1]
            if (matches := float(counts @ (counts - 1)) / 2) <= thresholds.BLOCK_MATCHES:
                bits += self._bits_of_block(members, max(math.log2(pairs / (matches + 1)), 0), not matches)
                block[:], members, matches = 0, [], pairs
            if bits >= thresholds.TELLING_BITS:
                break
        return bits + max(math.log2(pairs / (matches + 1)), 0) / 2

    def _bits_of_block(self, members: Sequence[FeatureId], measured: float, is_unique: bool) -> float:
        if len(members) > 1 or not is_unique or measured < thresholds.MIN_UNIQUE_BITS:
            return measured
        if self._roles[members[0]] == "id":
            return thresholds.TELLING_BITS
        if not self._scalar(members[0]) or self._roles[members[0]] == "text":
            return measured  # A few of its values may be far commoner than the rest, as short sentences are.
        return max(measured, min(measured + thresholds.UNIQUE_FEATURE_BITS, thresholds.MAX_FEATURE_BITS))
