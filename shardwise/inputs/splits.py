"""Split names: as users give them, as TFX and TFDS write them into paths, and as other names suggest them."""

import os
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shardwise.errors import ShardwiseError
from shardwise.wording import listed

DEFAULT_SPLIT = "all"

_NAME = r"\w[\w.-]*"
_TFX_FOLDER = re.compile(rf".*/Split-({_NAME})/")
_TFDS_FILE = re.compile(r".*/[a-zA-Z]\w*-([a-zA-Z][\w-]*)\.(?:tfrecord|array_record)-\d{5,}-of-\d{5,}$")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LABELLED = {"train", "training", "trainval", "val", "valid", "validate", "validation", "minival", "eval", "evaluation"}
_LABELLED |= {"dev", "holdout"}
_MAYBE_UNLABELLED = {"test", "testing", "testdev", "serve", "serving", "predict", "inference"}
_MAYBE_UNLABELLED |= {"unlabeled", "unlabelled"}


class SplitHints(NamedTuple):
    """The splits that paths suggest for the shards that have no other split."""

    likely: tuple[str, ...] = ()
    were_taken: bool = False  # By --find-splits.

    @property
    def pooled(self) -> tuple[str, ...]:
        """The likely splits, if several were read as one."""
        return self.likely if len(self.likely) > 1 and not self.were_taken else ()

    @property
    def need_flag(self) -> bool:
        """Whether a rewrite of the same inputs needs --find-splits to keep the splits apart."""
        return bool(self.likely if self.were_taken else self.pooled)


def split_in_path(path: str) -> str | None:
    match = _TFX_FOLDER.match(path) or _TFDS_FILE.match(path)
    return match[1] if match else None


def likely_splits(paths: Collection[str]) -> dict[str, str]:
    """The split that each path suggests, if any. The paths' common prefix is used only if nothing else suggests one."""
    shared = os.path.commonprefix(list(paths)).split("/")[:-1]  # noqa: RUF071
    for start in (len(shared), len(shared) - 1):
        if found := {path: split for path in paths if (split := _likely_split(path.split("/")[start:]))}:
            return found
    return {}


def may_be_unlabelled(split: str) -> bool:
    """Whether it is a test or serving split, which may rightly have other features than the training data."""
    words = _split_words(split)
    return bool(words) and words <= _MAYBE_UNLABELLED


def is_held_out(split: str) -> bool:
    """Whether it is for evaluation or serving, and not for training."""
    words = _split_words(split)
    return bool(words) and not any(word.startswith("train") for word in words)


def pooling_warning(pooled: Sequence[str]) -> str:
    return (
        f"The input's names suggest the splits {listed(pooled, most=8)}, and this rewrite pools them."
        " Add --find-splits to keep them apart."
    )


def check_split_name(name: str) -> str:
    """The name, if it can be part of a folder's."""
    if not re.fullmatch(_NAME, name):
        raise ShardwiseError(f"{name!r} cannot name a split. Use letters, digits, '_', '.' and '-'.")
    return name


def _likely_split(names: list[str]) -> str | None:
    """A folder keeps its qualifiers, as `bal_train` does. A file's other words are mostly the dataset's name."""
    *folders, file = names
    in_file = _split_words(file)
    for folder in reversed(folders):
        name = re.sub(r"[\W\d_]+$", "", folder.rpartition("=")[2])
        words = _split_words(name)
        # In training_data/eval.tfrecord it is the file that names the split.
        if len(words) == 1 and (name.lower() in words or in_file <= words):
            return name if re.fullmatch(_NAME, name) else min(words)
    return min(in_file) if len(in_file) == 1 else None


def _split_words(name: str) -> set[str]:
    words = {re.sub(r"(?<=.)(set|data)$", "", word.lower()) for word in _WORD.findall(name)}
    return words & (_LABELLED | _MAYBE_UNLABELLED)
