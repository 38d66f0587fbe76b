"""The names by which SQL asks where a record is: its split, its shard's path, and its index in that shard."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.inputs import Shard
from shardwise.wording import storable

PLACES = {"_split": pa.string(), "_shard": pa.string(), "_record": pa.int64()}


def place_array(name: str, shard: Shard, indexes: NDArray[np.int64]) -> pa.Array:
    """One of PLACES, for the shard's records with these indexes."""
    if name == "_record":
        return pa.array(indexes, pa.int64())
    return pa.repeat(storable(shard.split if name == "_split" else shard.path), len(indexes))
