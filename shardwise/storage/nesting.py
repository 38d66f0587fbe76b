"""Whether one place is inside another."""

import posixpath

from shardwise import storage


def is_inside(path: str, folder: str) -> bool:
    """Whether the path is the folder or is below it, by its name or through a link. Neither has to exist."""
    if storage.is_remote(path) or storage.is_remote(folder):
        return f"{path}/".startswith(f"{folder}/")
    real, outer = (str(storage.at(each).identity(each)) for each in (path, folder))
    return posixpath.commonpath([path, folder]) == folder or posixpath.commonpath([real, outer]) == outer
