"""Decides, before the full read, what the checks need to have counted."""

from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.features.ragged_mismatch import RaggedMismatch
from shardwise.checks.registry import CHECKS
from shardwise.checks.rule_check import LeftOut, RuleCheck
from shardwise.checks.values.personal_data import PersonalData
from shardwise.checks.values.value_planning import plan_values
from shardwise.config import CheckSettings, Config
from shardwise.drift.history.store import hashes_payloads
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.state.candidates import PAIR_LIMITS, propose_pairs
from shardwise.state.plan import ProfilePlan
from shardwise.state.sampling import Sample
from shardwise.storage.parcel import Parcel
from shardwise.summary.identity_plan import plan_identity
from shardwise.summary.roles import sampled_roles
from shardwise.summary.sequence_plan import plan_sequences


def plan_profiles(listing: Listing, config: Config) -> ProfilePlan:
    """Reads the start of a few shards. Raises ShardwiseError if the config gives a rule that cannot be used."""
    for name in config.rules.keys() & {check.code for check in CHECKS}:
        raise ShardwiseError(f"A rule cannot be called {name}, which is the code of a finding.")
    sample = Sample(listing.shards, config.limits)
    masked = sample.masked()
    rules = {
        repr(rule): rule
        for check in CHECKS
        if issubclass(check, RuleCheck)
        # --state goes by the counts of personal data, even if they are not reported.
        if check is PersonalData or config.checks.get(check.code, CheckSettings()).severity != "off"
        for rule in check.rules(config, masked)
    }
    pairs, beyond = propose_pairs(sample, config)
    omitted = [LeftOut(RaggedMismatch.code, beyond, PAIR_LIMITS)] if beyond else []
    return ProfilePlan(
        config.limits,
        pairs,
        (*rules.values(), *omitted),
        samples_hashes=bool(config.history),
        hashes_payloads=bool(config.history and hashes_payloads(config.history)),
        identity=plan_identity(sample, config, listing.size),
        samples_identities=any(
            issubclass(check, RepeatCheck) and config.checks.get(check.code, CheckSettings()).severity != "off"
            for check in CHECKS
        ),
        values=plan_values(listing, masked, config),
        roles=Parcel(sampled_roles(sample, config)),
        sequences=plan_sequences(sample, config),
    )
