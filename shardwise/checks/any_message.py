"""What --any-message changes about an audit's settings."""

from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.wording import listed


def without_features(config: Config) -> Config:
    """With statistics off. Raises ShardwiseError for a setting about features that would otherwise pass unchecked."""
    given = {
        "--schema": config.has_schema,
        "--spec": config.spec,
        "--rule": config.rules,
        "--near-duplicates": config.duplicates.near,
        "duplicates.keys": config.duplicates.keys,
    }
    if unusable := [name for name, value in given.items() if value]:
        raise ShardwiseError(f"--any-message reads no features, so it cannot be used with {listed(unusable)}.")
    return config.model_copy(update={"statistics": config.statistics.model_copy(update={"enabled": False})})
