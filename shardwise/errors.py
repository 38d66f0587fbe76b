"""The exceptions that are not bugs."""


class ShardwiseError(Exception):
    """The work cannot be done as asked. The message names the cause and the way out."""


class StoreOutage(ShardwiseError):
    """An object store is unavailable. It is no OSError, so nothing takes it for one file's fault and goes on."""
