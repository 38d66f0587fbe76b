"""What a flag means when it is given twice, or over a config. Nothing that was asked for is dropped in silence."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from shardwise.errors import ShardwiseError
from shardwise.wording import listed

if TYPE_CHECKING:
    from shardwise.config import Config

JOINED = ("normalize.where", "normalize.reject", "normalize.keep", "rules.")  # How their keys in a config start.

# Nobody expects two of these to add up, and scripts override them by appending another. The last one counts.
_OVERRIDABLE = frozenset(
    [
        *("--workers", "--runner", "--project", "--region", "--temp-location", "--image", "--flink-master"),
        *("--out", "--billing-project", "--scratch", "--fail-on", "--variable-length", "-n"),
        *("--shards", "--shard-size", "--compression", "--layout", "--seed", "--memory"),
    ]
)


def refuse_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    """Raises ShardwiseError if a flag that takes one value has several, of which click would keep the last."""
    options = [each for each in command.params if isinstance(each, click.Option) and not each.is_flag]
    counting = click.Command(
        command.name,
        params=[click.Option([*each.opts, str(each.name)], multiple=True) for each in options],
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )
    given = counting.make_context(command.name, list(arguments), resilient_parsing=True).params
    for option in options:
        values, flag = list(dict.fromkeys(given.get(str(option.name)) or ())), option.opts[0]
        if len(values) > 1 and not option.multiple and flag not in _OVERRIDABLE:
            raise ShardwiseError(f"{flag} takes one value, but was given {listed(values)}. Give it once.")


def all_of(conditions: Sequence[str]) -> str | None:
    """One condition that holds where each of these does. Raises ShardwiseError if one of several is not whole."""
    if len(conditions) < 2:
        return next(iter(conditions), None)
    from shardwise.sql.filters import Filter

    for condition in conditions:
        Filter.parse(condition)
    return " AND ".join(f"({condition}\n)" for condition in conditions)  # A condition may end in a comment.


def joined(config: "Config", flags: Mapping[str, Any]) -> "Config":
    """The config with the flags of `JOINED` added. Where one replaces what the config has, a warning says so."""
    settings = config.normalize
    where = [*([] if settings.where is None else [settings.where]), *flags.get("normalize.where", ())]
    reject = tuple(dict.fromkeys([*settings.reject, *flags.get("normalize.reject", ())]))
    keep = flags.get("normalize.keep", settings.keep)
    rules = {key.removeprefix("rules."): rule for key, rule in flags.items() if key.startswith("rules.")}
    if lost := [pattern for pattern in settings.keep if pattern not in keep]:
        click.echo(f"warning: --keep replaces the config's normalize.keep, which has {listed(lost)}.", err=True)
    if replaced := [name for name, rule in config.rules.items() if rules.get(name, rule) != rule]:
        click.echo(f"warning: --rule replaces the config's rule {listed(replaced)}.", err=True)
    settings = settings.model_copy(update={"where": all_of(where), "reject": reject, "keep": keep})
    return config.model_copy(update={"normalize": settings, "rules": config.rules | rules})
