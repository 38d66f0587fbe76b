"""Decides, before the full read, what the checks need to have counted."""

from shardwise.config import Config
from shardwise.inputs import Listing
from shardwise.profiles.candidates import propose_pairs
from shardwise.profiles.plan import ProfilePlan
from shardwise.profiles.sampling import Sample


def plan_profiles(listing: Listing, config: Config) -> ProfilePlan:
    """Reads the start of a few shards."""
    return ProfilePlan(config.limits, propose_pairs(Sample(listing.shards, config.limits), config))
