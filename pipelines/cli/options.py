"""The arguments that commands share, and how they become a config."""

import logging
import os
import re
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

from shardwise.errors import ShardwiseError
from shardwise.pipelines.cli import beam_flags, repeats

if TYPE_CHECKING:
    from shardwise.config import Config
    from shardwise.inputs import Inputs

F = TypeVar("F", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


payment_options = stacked(
    click.option(
        "--requester-pays", is_flag=True, default=None, help="Agree to pay for requests to requester-pays buckets."
    ),
    click.option("--billing-project", metavar="ID", help="The Google Cloud project that pays for those requests."),
)

# An option's Python name is its key in the config, with `__` for each level.
setting_options = stacked(
    click.option(
        "--find-splits/--no-find-splits",
        default=None,
        help="Take splits from names such as train/ and test/, or pool them. Default: where names divide the files.",
    ),
    click.option("--config", "config_path", metavar="FILE", help="A YAML config. Flags override it."),
    click.option(
        "--workers", type=click.IntRange(min=1), metavar="N", help="Parallel workers. Default: the available cores."
    ),
    payment_options,
)

input_options = stacked(
    click.argument("inputs", nargs=-1, metavar="INPUT..."),
    click.option(
        "--input", "named", multiple=True, metavar="NAME=INPUT", help="Read INPUT as the split NAME. Repeatable."
    ),
    setting_options,
)

variable_length_option = click.option(
    "--variable-length",
    type=click.Choice(["ragged", "varlen"]),
    help="Read variable lengths as RaggedFeature (the default) or VarLenFeature.",
)

# What `audit` checks records against. `normalize --reject` and `head --finding` need the same options.
check_options = stacked(
    click.option("--spec", metavar="FILE.py[:NAME]", help="A feature dictionary that must parse each record."),
    click.option("--decode", is_flag=True, default=None, help="Decode every image and sound in full."),
    click.option("--rule", "rules", multiple=True, metavar="NAME=SQL", help="A condition that each record must meet."),
    click.option("--label-map", metavar="FILE", help="Check class ids and names against this .pbtxt or list of names."),
    click.option("--label", multiple=True, metavar="FEATURE", help="The label. Default: a guess. Repeatable."),
    click.option(
        "--group", multiple=True, metavar="FEATURE", help="What names a patient, user or speaker. Repeatable."
    ),
    click.option(
        "--near-duplicates",
        "duplicates__near",
        is_flag=True,
        default=None,
        help="Also match images and texts that are nearly the same.",
    ),
)

reference_options = stacked(
    click.option("--baseline", metavar="EARLIER_OUT_DIR", help="For schema-change: the audit's baseline."),
    click.option(
        "--history", metavar="DIR", help="For drift and schema-change: the audit's history, which is only read."
    ),
    click.option("--as-of", metavar="YYYY-MM-DD", help="The night's date in that history. Default: today."),
)

runner_options = stacked(
    click.option(
        "--runner", type=click.Choice(["direct", "dataflow", "flink"]), help="Where the job runs. Default: direct."
    ),
    click.option("--project", "dataflow__project", metavar="ID", help="Dataflow: the Google Cloud project."),
    click.option("--region", "dataflow__region", metavar="REGION", help="Dataflow: the region."),
    click.option("--temp-location", "dataflow__temp_location", metavar="gs://DIR", help="Dataflow: a scratch folder."),
    click.option("--image", "dataflow__image", metavar="IMAGE", help="Dataflow: a worker image that has Shardwise."),
    click.option("--wait/--no-wait", default=None, help="Dataflow: wait for the job (the default), or only submit it."),
    click.option("--flink-master", "flink__master", metavar="HOST:PORT", help="Flink: a cluster. Default: embedded."),
    click.option("--verbose", is_flag=True, help="Show Beam's and TensorFlow's logs."),
)

pipeline_options = stacked(
    input_options, click.option("--out", metavar="DIR", help="The output folder."), runner_options
)


def configure(flags: Mapping[str, Any]) -> tuple["Config", "Inputs"]:
    """The config with the flags laid over it, and the inputs. Inputs on the command line replace the config's."""
    from shardwise.config.loading import overridden

    overrides = {name.replace("__", "."): value for name, value in flags.items() if value != ()}
    set_up_logs(overrides.pop("verbose", False))
    inputs, splits = overrides.pop("inputs", ()), _splits(overrides.pop("named", ()))
    if inputs or splits:
        overrides |= {"inputs": inputs, "splits": splits}
    overrides |= _rules(overrides.pop("rules", ()))
    given_to_beam = beam_flags.from_command_line(
        beam_flags.Payment(bool(flags["requester_pays"]), flags["billing_project"])
    )
    path = overrides.pop("config_path")
    alone = {key: value for key, value in overrides.items() if not key.startswith(repeats.JOINED)}
    config = repeats.joined(overridden(path, alone), overrides)
    if not config.inputs and not config.splits:
        raise ShardwiseError("No input was given. Name a file, a folder, a glob or name@N.")
    if "out" in flags and not config.out:
        raise ShardwiseError("No output folder was given. Add --out DIR.")
    beam_args = (*config.beam_args, *given_to_beam)
    payment = beam_flags.Payment(config.requester_pays, config.billing_project)
    beam_flags.adopt(payment, config.beam_args, overridden_by=given_to_beam)
    named: dict[str | None, tuple[str, ...]] = {None: config.inputs, **config.splits}  # type: ignore[dict-item]
    return config.model_copy(update={"beam_args": beam_args}), named


def _splits(named: tuple[str, ...]) -> dict[str, list[str]]:
    splits: dict[str, list[str]] = {}
    for given in named:
        name, _, path = given.partition("=")
        if not path:
            raise ShardwiseError(f"--input takes NAME=INPUT, such as train=data/train, not {given!r}.")
        splits.setdefault(name, []).append(path)
    return splits


def _rules(given: tuple[str, ...]) -> dict[str, str]:
    """The --rule flags as config overrides, which add to the config's rules."""
    rules = {}
    for each in given:
        if not (parts := re.fullmatch(r"\s*(\w[\w-]*)\s*=(?!=)(.+)", each, re.DOTALL)):
            raise ShardwiseError(f"--rule takes NAME=SQL, such as 'priced=price >= 0', not {each!r}.")
        if f"rules.{parts[1]}" in rules:
            raise ShardwiseError(f"Two rules are called {parts[1]}.")
        rules[f"rules.{parts[1]}"] = parts[2].strip()
    return rules


def set_up_logs(verbose: bool) -> None:
    logging.basicConfig(level=logging.INFO if verbose else logging.CRITICAL)
    if not verbose:
        warnings.simplefilter("ignore")
        # Through the environment, so that worker processes are quiet too.
        os.environ.update(
            TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", GRPC_VERBOSITY="NONE", PYTHONWARNINGS="ignore"
        )
