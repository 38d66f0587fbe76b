"""The config as a manifest records it: what decides the output, and nothing that must not ship with it."""

import math
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from shardwise import storage
from shardwise.checks.commands import Commands
from shardwise.config import Config
from shardwise.inputs import Listing
from shardwise.outputs.stored.manifest import RecordedInput
from shardwise.personal import is_mentioned
from shardwise.records.columns import FeatureId
from shardwise.wording import storable

# Where the job runs and writes, and what only an audit reads. Beam's flags may hold secrets.
_NOT_RECORDED: dict[str, Any] = {
    **dict.fromkeys(("inputs", "splits", "out", "scratch", "runner", "workers", "wait", "dataflow", "flink"), True),
    **dict.fromkeys(("beam_args", "requester_pays", "billing_project", "statistics", "state", "junit"), True),
    **dict.fromkeys(("fail_on", "replace_night"), True),
    "rewrite": {"overwrite", "rejects"},
    "normalize": {"dry_run"},
}
_PATHS = ("schema", "spec", "label_map", "baseline", "history", "descriptor_set")
# A token in place of a user's name, or a signature in a query. URLs with passwords are refused long before this.
_CREDENTIALS = re.compile(r"(?<=http://)[^/]*@|(?<=https://)[^/]*@|\?[^/=]*=.*")


class Provenance(NamedTuple):
    inputs: list[RecordedInput]
    config: dict[str, Any]
    withheld: list[str]  # The keys that were left out or cut short, and without which the run cannot be repeated.


def inputs_of(listing: Listing) -> tuple[tuple[str | None, str], ...]:
    """Each input's split, if the user gave one, and its absolute path or pattern."""
    return Commands.of(listing).inputs


def provenance(
    inputs: Collection[tuple[str | None, str]], config: Config, dropped: Collection[FeatureId]
) -> Provenance:
    """SQL and a schema's text can quote values, so they are withheld if they name a dropped feature or a person."""
    settings = config.model_dump(by_alias=True, exclude_unset=True, exclude=_NOT_RECORDED)
    withheld = set()

    def shareable(key: str, path: str) -> str:
        if storage.is_remote(path) and _CREDENTIALS.search(path):
            withheld.add(key)
            return _CREDENTIALS.sub("", path)
        return path

    def withhold_if_private(section: dict[str, Any], key: str, prefix: str = "") -> None:
        text = section.get(key)
        is_shown = isinstance(text, str) and config.samples and not _names_any(text, dropped) and not is_mentioned(text)
        if text is not None and not is_shown:
            withheld.add(prefix + key)
            del section[key]

    for key in filter(settings.get, _PATHS):
        settings[key] = shareable(key, storage.absolute(settings[key]))
    settings.pop("rules", None)
    rejected = {name.partition(":")[0] for name in config.normalize.reject}.union(config.normalize.reject)
    if rules := {name: rule for name, rule in config.rules.items() if rejected & {name, "rule-violation"}}:
        settings["rules"] = rules
    for name in list(rules):
        withhold_if_private(rules, name, "rules.")
    settings["normalize"] = {key: value for key, value in settings.get("normalize", {}).items() if value != ()}
    withhold_if_private(settings["normalize"], "where", "normalize.")
    withhold_if_private(settings, "schema_text")
    for key in [key for key, value in settings["normalize"].items() if is_mentioned(repr(value))]:
        withheld.add(f"normalize.{key}")
        del settings["normalize"][key]
    recorded = [RecordedInput(path=storable(shareable("inputs", path)), split=split) for split, path in inputs]
    return Provenance(recorded, _as_json(settings), sorted(withheld))


def _names_any(text: str, features: Collection[FeatureId]) -> bool:
    """Quotes and their escapes are ignored on both sides, and so is case."""

    def plain(words: str) -> str:
        return re.sub(r"[\"'\\]", "", words).casefold()

    return any(re.search(rf"(?<!\w){re.escape(plain(each.name))}(?!\w)", plain(text)) for each in features)


def _as_json(value: Any) -> Any:
    """JSON has no NaN or infinity, so those are spelt as in a YAML config. A key that is None has its default."""
    if isinstance(value, dict):
        return {storable(key): _as_json(each) for key, each in value.items() if each is not None}
    if isinstance(value, tuple | list):
        return list(map(_as_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    return value if isinstance(value, int | float) else storable(str(value))
