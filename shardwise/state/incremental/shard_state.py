"""A shard's profile in stored form. It holds no path, so it is as good for a copy of the shard in another place."""

from collections.abc import Sequence
from typing import Any

from shardwise.inputs import Shard
from shardwise.records.columns import FeatureId
from shardwise.records.faults import Fault, Incidents
from shardwise.records.tally import Location, Tally
from shardwise.state.by_value import ValueCounts
from shardwise.state.feature_map import FeatureMap
from shardwise.state.hashes import HashSample
from shardwise.state.histograms import PackedHistograms
from shardwise.state.occurrences import IdentitySample
from shardwise.state.pairs import Pair, PairCounts
from shardwise.state.profile import Profile
from shardwise.state.rules import RuleKey
from shardwise.state.sequences import TrueLengths
from shardwise.state.shard import ShardProfile
from shardwise.state.sizes import PayloadSizes
from shardwise.storage.packing import Packing

_PACKING = Packing("shard profile", 4)


def pack_shard(shard: ShardProfile) -> bytes:
    """Of a whole shard."""
    profile, histograms = shard.profile, shard.histograms
    identities = profile.identities and profile.identities.trimmed()
    value_fields, values = profile.values.stored()
    fields = {
        "compression": shard.compression,
        "sound": _without_path(shard.sound),
        "records": _without_path(profile.records),
        "is_capped": profile.is_capped,
        "pairs": [
            [pair, counts.agreeing, _without_path(counts.broken), _without_path(counts.repeated), counts.padded]
            for pair, counts in profile.pairs.items()
        ],
        "rules": [[*key, _without_path(tally)] for key, tally in profile.rules.items()],
        "types": {name: _without_path(tally) for name, tally in profile.types.items()},
        "items": profile.items,
        "identities": identities and identities.ceiling,
        "values": value_fields,
        "sizes": profile.sizes,
        "true_lengths": [
            [feature, *found[:-1], _without_path(found.longest)] for feature, found in profile.true_lengths.items()
        ],
        "faults": {fault.name: [_without_path(found.tally), *found[1:]] for fault, found in shard.faults.items()},
        "histograms": [histograms.features, histograms.digest],
        "framing": shard.framing,
    }
    hashes = [profile.hashes.to_bytes()] if profile.hashes else []
    buffers = [identities.packed if identities else b"", profile.features.packed, histograms.packed or b"", values]
    return _PACKING.pack(fields, [*buffers, *hashes])


def unpack_shard(packed: bytes, shard: Shard) -> ShardProfile:
    """The profile that reading `shard` would give, if it has the same bytes. Raises UnusableState."""
    fields, (identities, features, histograms, values, *hashes) = _PACKING.unpack(packed)

    def tally(stored: Sequence[Any]) -> Tally:
        return Tally(stored[0], tuple(Location(shard.path, *place) for place in stored[1:]))

    profile = Profile(
        tally(fields["records"]),
        FeatureMap(bytes(features), [shard.path]),
        fields["is_capped"],
        {
            Pair._make([*pair, tuple(dimensions)]): PairCounts(agreeing, tally(broken), tally(repeated), padded)
            for (*pair, dimensions), agreeing, broken, repeated, padded in fields["pairs"]
        },
        {
            RuleKey(code, tuple(map(FeatureId._make, names)), tuple(label)): tally(stored)
            for code, names, label, stored in fields["rules"]
        },
        {name: tally(stored) for name, stored in fields["types"].items()},
        fields["items"],
        PayloadSizes(*fields["sizes"]) if fields["sizes"] else None,
        HashSample.from_bytes(hashes[0]) if hashes else None,
        identities=fields["identities"] and IdentitySample(bytes(identities), fields["identities"]).moved_to(shard),
        values=ValueCounts.from_stored(fields["values"], bytes(values), shard.path),
        true_lengths={
            FeatureId(*feature): TrueLengths(tuple(lengths), tuple(records), stored, tally(longest))
            for feature, lengths, records, stored, longest in fields["true_lengths"]
        },
    )
    return ShardProfile(
        shard,
        fields["compression"],
        tally(fields["sound"]),
        profile,
        {Fault[name]: Incidents(tally(stored), *rest) for name, (stored, *rest) in fields["faults"].items()},
        PackedHistograms(bytes(histograms) or None, *fields["histograms"]),
        framing=fields["framing"],
    )


def _without_path(tally: Tally) -> list[Any]:
    return [tally.total, *(location[1:] for location in tally.first)]
