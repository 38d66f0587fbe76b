"""Makes one storage call of an overwriting rewrite go wrong, for each call in turn, and checks what is left."""

import errno
import itertools
import random
import threading
from contextlib import suppress

import pytest

from shardwise import Config, ShardwiseError, find_shards, storage
from shardwise.pipelines import normalize, reshard, rewrite_job
from shardwise.pipelines.runners.direct import DirectRunner
from shardwise.rewriting.folder import RewriteFolder
from shardwise.storage import locks
from tests.support.records import example, write_shards

RECORDS = [example(id=row, x=float("nan") if row == 5 else 0.5) for row in range(12)]
OLD = Config(workers=1, rewrite={"shards": 2}, normalize={"rules": {"x": {"reject": "non_finite"}}})
NEW = Config(workers=1, rewrite={"shards": 2, "shuffle": True, "seed": 1, "overwrite": True})

# A lasting error, or a kill, fails every later call too.
TROUBLES = {
    "error": (lambda: OSError(errno.EIO, "Input/output error", "somewhere"), False),
    "interrupt": (KeyboardInterrupt, False),
    "kill": (SystemExit, True),
}


class Saboteur:
    """Counts the storage calls in the folder, with a move or a delete for each file, and fails the chosen one."""

    def __init__(self, patch, out):
        self.arm(None)
        self._inside = threading.local()
        backend = type(storage.at(out))
        for name in ("stat", "walk", "open", "create", "prune"):
            patch.setattr(backend, name, self._guarded(getattr(backend, name), out, can_fail_after=False))
        for name in ("move", "delete"):
            each = self._guarded(getattr(backend, name), out, can_fail_after=True)
            patch.setattr(backend, name, lambda files, items, each=each: [each(files, [item]) for item in list(items)])

    def arm(self, call, trouble="error", is_after=False):
        self._calls, self._call, self._is_after, self.has_struck = itertools.count(), call, is_after, False
        self._make, self._lasts = TROUBLES[trouble]

    def _guarded(self, method, out, can_fail_after):
        def guarded(files, what, **options):
            if out not in str(what) or getattr(self._inside, "is_so", False):
                return method(files, what, **options)
            if self.has_struck and self._lasts:
                raise self._make()
            strikes = next(self._calls) == self._call
            self.has_struck |= strikes
            if strikes and not (self._is_after and can_fail_after):
                raise self._make()
            self._inside.is_so = True
            try:
                result = method(files, what, **options)
                result = iter(list(result)) if method.__name__ == "walk" else result
            finally:
                self._inside.is_so = False
            if strikes:  # As when a store does the work and its answer is lost.
                raise self._make()
            return result

        return guarded


def contents(out):
    return {file.path[len(out) + 1 :]: storage.read(file.path) for file in list(storage.at(out).walk(out))}


def visible(found):
    return {name: content for name, content in found.items() if "/." not in f"/{name}"}


def restore(out, found):
    storage.at(out).delete([file.path for file in storage.at(out).walk(out)])
    for name, content in found.items():
        storage.write(f"{out}/{name}", content)


def record_commit(patch, data, out):
    """A job that stages the new shards and commits them as the real one did, without the second that Beam takes."""
    recorded = []

    def commit(folder, written, *rest, real=RewriteFolder.commit):
        recorded.extend([[(shard, storage.read(shard.draft)) for shard in written], rest])
        real(folder, written, *rest)

    with pytest.MonkeyPatch.context() as once:
        once.setattr(RewriteFolder, "commit", commit)
        reshard(data, out, NEW)

    class Replayed:
        rejects_folder = None

        def __init__(self, *arguments, real=rewrite_job.RewriteShards, **options):
            self.folder = Replayed.folder = real(*arguments, **options).folder

        def __ror__(self, pipeline):
            return None

    def run(runner, pipeline):
        folder, written = Replayed.folder, []
        for number, (shard, content) in enumerate(recorded[0]):
            written.append(shard._replace(draft=f"{folder.scratch}/{number}"))
            storage.write(written[-1].draft, content)
        folder.commit(written, *recorded[1])

    patch.setattr(rewrite_job, "RewriteShards", Replayed)
    patch.setattr(DirectRunner, "pipeline", lambda runner: None)
    patch.setattr(DirectRunner, "run", run)


def assert_every_failure_leaves_a_whole_output(patch, tmp_path, out, trouble, is_replayed):
    data, rng = write_shards(tmp_path / "data", RECORDS), random.Random(trouble)
    normalize(data, out, OLD)
    old = contents(out)
    record_commit(patch, data, out) if is_replayed else reshard(data, out, NEW)
    new = contents(out)
    assert old.keys() > new.keys()
    assert all(old[name] != new[name] for name in new)

    saboteur, outcomes = Saboteur(patch, out), []
    patch.setattr(locks.time, "sleep", lambda seconds: None)
    for call in itertools.count():
        saboteur.arm(None)
        restore(out, old)
        saboteur.arm(call, trouble, is_after=rng.random() < 0.5)
        is_done = False
        with suppress(ShardwiseError, OSError, KeyboardInterrupt, SystemExit):
            is_done = bool(reshard(data, out, NEW))
        if not saboteur.has_struck:
            break
        saboteur.arm(None)
        left = contents(out)
        if ".shardwise/journal.json" in left:
            assert (trouble, is_done) == ("kill", False), call
            with pytest.raises(ShardwiseError, match="unfinished rewrite"):
                find_shards(out)
            with RewriteFolder(out).committing():  # What the next run does first.
                assert visible(contents(out)) in (old, new), call
            restore(out, left)
            outcomes.append("refused")
        else:
            assert visible(left) in ([new] if is_done else [old, new]), call
            outcomes.append("new" if visible(left) == new else "old")
        if left not in (old, new):
            reshard(data, out, NEW)
            assert contents(out) == new, call
    assert set(outcomes) == ({"old", "new", "refused"} if trouble == "kill" else {"old", "new"})
    return len(outcomes)
