"""Turns flags into Beam's options, and keeps secrets out of them: Beam copies every option into requests and logs."""

import argparse
import contextlib
import difflib
import io
import os
import re
from collections.abc import Mapping, Sequence

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from shardwise.errors import ShardwiseError
from shardwise.storage.remote.options import StoreOptions

_VARIABLES = {
    "--s3_access_key_id": "AWS_ACCESS_KEY_ID",
    "--s3_secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "--s3_session_token": "AWS_SESSION_TOKEN",
}
_SECRET_NAME = re.compile(r"-.*(secret|password|token|api_?key|connection_string)", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/@\s]*:[^/@\s]*@")

# Beam would stage the output of `pip freeze`, whose URLs can hold tokens.
NO_PIP_FREEZE = "--experiments=disable_logging_submission_environment"


def as_flags(values: Mapping[str, object]) -> list[str]:
    """A flag for each value that is set."""
    return [f"--{name}={value}" for name, value in values.items() if value]


def payment_flags(requester_pays: bool, billing_project: str | None) -> list[str]:
    """The flags by which the stores' clients, here and on workers, agree to pay for requests."""
    return ["--shardwise_requester_pays"] * requester_pays + as_flags({"shardwise_billing_project": billing_project})


def use_options(own: Sequence[str], given: Sequence[str]) -> PipelineOptions:
    """Build Beam's options from Shardwise's flags and then the user's, and hand them to the file systems.

    S3 keys go to this process's environment instead, where its client and local workers find them.
    """
    kept, keys = _split_off_keys(given)
    if "AWS_ACCESS_KEY_ID" in keys:
        os.environ.pop("AWS_SESSION_TOKEN", None)  # It belongs to another key.
    os.environ.update(keys)
    flags = [*own, *kept]
    _refuse_secrets(flags)
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            options = PipelineOptions(flags)
            options.view_as(StoreOptions).get_all_options()
    except SystemExit:
        reason = complaint.getvalue().rpartition("error: ")[2].strip()
        raise ShardwiseError(f"Beam does not accept its options: {reason}") from None
    FileSystems.set_options(options)
    return options


def misspelt(flags: Sequence[str]) -> dict[str, str]:
    """Unknown flags that resemble one of Beam's, with the likely flag. Other unknown flags may be the runner's own."""
    parsers: list[argparse.ArgumentParser] = []
    known = [f"--{name}" for name in PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)]
    kept, _ = _split_off_keys(flags)
    unknown = [flag.partition("=")[0] for flag in parsers[0].parse_known_args(kept)[1] if flag.startswith("-")]
    return {
        flag: meant
        for flag in unknown
        for meant in difflib.get_close_matches(flag[:2] + flag[2:].replace("-", "_"), known, n=1, cutoff=0.85)
    }


def _split_off_keys(flags: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The flags that Beam gets, and the S3 keys by their environment variables."""
    kept, keys = [], {}
    remaining = iter(flags)
    for flag in remaining:
        name, equals, value = flag.partition("=")
        if name in _VARIABLES:
            keys[_VARIABLES[name]] = value if equals else next(remaining, "")
        else:
            kept.append(flag)
    return kept, keys


def _refuse_secrets(flags: Sequence[str]) -> None:
    for flag in flags:
        name = flag.partition("=")[0]
        if _SECRET_NAME.match(name) or _PASSWORD_IN_URL.search(flag):
            raise ShardwiseError(
                f"{name if name.startswith('-') else 'A Beam option'} seems to hold a secret, and Beam copies its "
                "options into job requests and logs. Give credentials through the environment or the workers' identity."
            )
