"""Shardwise's Beam jobs as functions. They are imported on first use, so that quick commands do not load Beam."""

import logging
import warnings
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shardwise.pipelines.audit_job import audit
    from shardwise.pipelines.diff_job import diff
    from shardwise.pipelines.rewrite_job import convert, normalize, reshard

_JOBS = {
    "audit": "audit_job",
    "normalize": "rewrite_job",
    "reshard": "rewrite_job",
    "convert": "rewrite_job",
    "diff": "diff_job",
}

__all__ = ["audit", "convert", "diff", "normalize", "reshard"]


# Beam warns of this as it loads, though only its own TFRecord reader would use the package.
logging.getLogger().addFilter(lambda record: not str(record.msg).startswith("crcmod package not found"))


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with warnings.catch_warnings():
        # Beam imports Google's clients, which announce when they will drop a version of Python or of gRPC.
        warnings.filterwarnings("ignore", category=FutureWarning, module=r"google\.")
        return getattr(import_module(f"{__name__}.{_JOBS[name]}"), name)
