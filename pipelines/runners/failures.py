"""Extracts a step's error from a cluster's failure message, which is only text."""

import re

from shardwise.errors import ShardwiseError

# Beam ends a step's message with the step's name. Where it does not, a blank line or a Java stack follows.
_END = r"(?= \[while running '|\n\s*\n(?:The above|During handling|\s+at )|\n\s+at |\s*\Z)"
_REFUSAL = re.compile(rf"^shardwise\.errors\.\w+: (.*?){_END}", re.DOTALL | re.MULTILINE)
_FILE_ERROR = re.compile(r"^\w+Error: \[Errno \d+\] (.+): '(.+?)'(?: \[while running '.*)?$", re.MULTILINE)


def failure(job: str, text: str) -> ShardwiseError:
    """A ShardwiseError or a file error, worded as in a local run. For anything else, the cluster's whole message."""
    if refusal := _REFUSAL.search(text):
        return ShardwiseError(refusal[1])
    if file_error := _FILE_ERROR.search(text):
        return ShardwiseError(f"{file_error[2]}: {file_error[1]}.")
    return ShardwiseError(f"{job} did not finish.\n{text.strip().expandtabs(4)}")
