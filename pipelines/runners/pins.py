"""The exact versions that Shardwise runs on here, for workers to install."""

import json
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from shardwise.errors import ShardwiseError


def installed_pins(*optional: str) -> dict[str, str]:
    """The installed version of every dependency of Shardwise and of these packages, direct or indirect.

    Raises ShardwiseError if pip could not install them.
    """
    pins = {name: metadata.version(name) for name in optional}
    problems: set[str] = set()
    visited = set()
    waiting = [(name, "") for name in ("shardwise", *optional)]
    while waiting:
        owner, extra = waiting.pop()
        if (owner, extra) in visited:
            continue
        visited.add((owner, extra))
        for needed in map(Requirement, metadata.requires(owner) or ()):
            if needed.marker and not needed.marker.evaluate({"extra": extra}):
                continue
            name = canonicalize_name(needed.name)
            if problem := _problem(owner, needed):
                problems.add(problem)
            else:
                pins[name] = metadata.version(name)
                waiting += [(name, wanted) for wanted in ("", *needed.extras)]
    if problems:
        advice = "Fix this environment, or give the workers an image with --image."
        raise ShardwiseError(
            "\n".join(["Workers could not install what is installed here:", *sorted(problems), advice])
        )
    return dict(sorted(pins.items()))


def _problem(owner: str, needed: Requirement) -> str | None:
    try:
        found = metadata.distribution(needed.name)
    except metadata.PackageNotFoundError:
        return f"  {owner} needs {needed.name}, which is missing."
    if not needed.specifier.contains(found.version, prereleases=True):
        return f"  {owner} needs {needed.name}{needed.specifier}, not {found.version}."
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    if Version(found.version).local or "vcs_info" in origin or origin.get("dir_info", {}).get("editable"):
        return f"  {canonicalize_name(needed.name)} {found.version} is a build of your own, which no index has."
    return None
