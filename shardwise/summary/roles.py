"""Decides, once, what each feature is for. Values decide, and a name only chooses among the roles that they allow.

The sample is the start of a few shards and may be sorted, so no role needs the values to be mixed or complete.
"""

import re
from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

import numpy as np

from shardwise import thresholds
from shardwise.config.section import matches
from shardwise.config.settings import Config
from shardwise.config.settings import Role as Role
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.state.sampling import Sample
from shardwise.summary.role_clues import Clues
from shardwise.summary.role_names import Hint, calendar_range, hints_of, label_rank
from shardwise.wording import nearest, printable, storable

_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:\d\d[\d:.+\- A-Z]*)?$")
_DAY_OR_MONTH = re.compile(
    r"((mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?"
    r"|aug(ust)?|sep(tember)?|oct(ober)?|(nov|dec)(ember)?|(19|20)\d\d-(0\d|1[012]))$",
    re.IGNORECASE,
)
_FILE = re.compile(r"\S*\w\.(jpe?g|png|gif|bmp|tiff?|webp|wav|flac|mp[34]|avi|txt|json|xml|np[yz]|dcm|gz)$", re.I)
_SERIAL = re.compile(r"([0-9a-fA-F-]{16,64}|[A-Za-z]*[-_:/#]?\d+([-_:/]\d+)*)$")
_CODE = re.compile(r"(?=.*\d)[\w-]{1,16}$")
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+/=-]{400}")
_SENTENCE = re.compile(r"\s*(\S+\s+){4}\S")

_LABEL: Role = "label"
_CLEAREST_LABEL = label_rank("label")
_MAY_BE_LABELS = ("category", "quantity", "vector")
_COUNTERPARTS = {"y": "x", "Y": "X", "target": "source"}  # Beside one of these, it is a coordinate or an edge's end.

_guesses: WeakKeyDictionary[Sample, dict[FeatureId, Role]] = WeakKeyDictionary()
_labels: WeakKeyDictionary[Sample, list[FeatureId]] = WeakKeyDictionary()


def given_role(feature: FeatureId, config: Config) -> Role | None:
    """`label` and `group` come first, then an exact name in `roles`, then its first pattern that matches."""
    name = storable(feature.name)
    if name in config.label:
        return "label"
    if name in config.group:
        return "group"
    by_pattern = (role for pattern, role in config.roles.items() if matches(feature.name, [pattern]))
    return config.roles.get(name) or next(by_pattern, None)


def sampled_roles(sample: Sample, config: Config) -> dict[FeatureId, Role]:
    """The role of each feature that has a value in the sample. The work is done once for each sample."""
    sample = sample.original
    if sample not in _guesses:
        clues = {column.feature: each for column in sample.columns() if (each := Clues.of_column(column))}
        _guesses[sample] = {feature: _guess(feature, each) for feature, each in clues.items()}
        _labels[sample] = _likeliest_labels(_guesses[sample], clues)
    labels = {} if _gives_label(config) else dict.fromkeys(_labels[sample], _LABEL)
    return {feature: given_role(feature, config) or role for feature, role in (_guesses[sample] | labels).items()}


def role_of(feature: FeatureId, counts: FeatureProfile, sampled: Mapping[FeatureId, Role], config: Config) -> Role:
    """For any feature. One that the sample lacks is judged by its merged counts, and is a label only by that name."""
    if role := given_role(feature, config) or sampled.get(feature):
        return role
    role = _guess(feature, Clues.of_counts(counts))
    is_label = label_rank(feature.name) == _CLEAREST_LABEL and role in _MAY_BE_LABELS
    return "label" if is_label and not _gives_label(config) and "label" not in sampled.values() else role


def unmatched_roles(config: Config, whole: Profile) -> Iterator[str]:
    """A sentence for each name or pattern that gives no feature a role."""
    given = [("--label", name) for name in config.label] + [("--group", name) for name in config.group]
    given += [("In roles,", pattern) for pattern in config.roles]
    names = sorted({storable(feature.name) for feature in whole.features}) if given else []
    for where, name in given if not whole.is_capped else ():
        if name not in names and not (name in config.roles and any(matches(each, [name]) for each in names)):
            hint = f" Did you mean {printable(near)}?" if (near := nearest(name, names)) else ""
            yield f"{where} {printable(name)} matches no feature.{hint}"


def _gives_label(config: Config) -> bool:
    return bool(config.label) or "label" in config.roles.values()


def _likeliest_labels(roles: Mapping[FeatureId, Role], clues: Mapping[FeatureId, Clues]) -> list[FeatureId]:
    """No values can show that a feature is the label, so it needs both the name and values that a label could have."""
    ranks = {}
    for feature, role in roles.items():
        parent, slash, leaf = feature.name.rpartition("/")
        other = (
            clues.get(feature._replace(name=parent + slash + _COUNTERPARTS[leaf])) if leaf in _COUNTERPARTS else None
        )
        own = clues[feature]
        is_paired = other and (other.kind, other.usual_length) == (own.kind, own.usual_length)
        if role in _MAY_BE_LABELS and not is_paired and (rank := label_rank(feature.name)):
            ranks[feature] = rank
    best = max(ranks.values(), default=0)
    return [feature for feature, rank in ranks.items() if rank == best]


def _guess(feature: FeatureId, clues: Clues) -> Role:
    hints = hints_of(feature.name)
    if label_rank(feature.name):  # With thousands of classes, `label_id` hardly repeats in a sample.
        hints = hints - {"key", "record"} | {"category"}
    if clues.kind in ("bytes", None):
        return _of_strings(clues, hints)
    if not clues.is_scalar:
        return _of_lists(clues, hints)
    if _is_time(clues, hints):
        return "time"
    if not clues.is_whole:
        return "quantity"
    if (part := calendar_range(feature.name)) and part[0] <= clues.bulk[0] and clues.bulk[1] <= part[1]:
        return "calendar"
    if feature.is_list and (role := _of_lists(clues, hints)) in ("tokens", "mask") and role in hints:
        return role
    return _of_integers(clues, hints)


def _named_key(clues: Clues, hints: set[Hint]) -> Role | None:
    """The key of something else, such as a product, is a category unless it never repeats."""
    if "group" in hints:
        return "group"
    if "key" not in hints:
        return None
    if "record" in hints:
        return "id" if len(clues.counts) > thresholds.FEW_CATEGORIES or not _repeats(clues) else "category"
    return "id" if clues.variety >= thresholds.ID_VARIETY else "category"


def _repeats(clues: Clues) -> bool:
    return 0 < clues.variety <= thresholds.CATEGORY_VARIETY


def _is_unique(clues: Clues) -> bool:
    return len(clues.values) >= thresholds.MIN_RECORDS and clues.variety >= thresholds.ID_VARIETY


def _of_strings(clues: Clues, hints: set[Hint]) -> Role:
    is_long = clues.size > thresholds.MAX_CATEGORY_BYTES
    if clues.is_binary:
        is_short = clues.size <= thresholds.MAX_BINARY_KEY_BYTES
        return (_named_key(clues, hints) or ("category" if _repeats(clues) else "media")) if is_short else "media"
    if clues.mostly(_BASE64):
        return "media"
    if clues.mostly(_DATE):
        return "time"
    if clues.mostly(_DAY_OR_MONTH):
        return "calendar"
    if clues.mostly(_SENTENCE) and (is_long or not _repeats(clues)) and not hints & {"key", "category"}:
        return "text"
    if not clues.is_scalar:
        is_sequence = clues.usual_length >= thresholds.MIN_TOKENS and not hints & {"key", "category"}
        return "text" if is_long else "tokens" if is_sequence or "tokens" in hints else "category"
    if role := _named_key(clues, hints):
        return role
    if "category" in hints and not is_long:
        return "category"
    if (clues.mostly(_FILE) and not _repeats(clues)) or (_is_unique(clues) and clues.mostly(_SERIAL)):
        return "id"
    is_open = len(clues.counts) > thresholds.FEW_CATEGORIES and not _repeats(clues) and not clues.mostly(_CODE)
    return "text" if is_long or is_open else "category"


def _of_lists(clues: Clues, hints: set[Hint]) -> Role:
    is_long = clues.longest >= thresholds.MIN_TOKENS
    if clues.is_whole and clues.low >= 0 and clues.high <= 1:
        # Padding switches a mask off once in each record. Other bits, as in a one-hot vector, switch more often.
        switches = np.count_nonzero(np.diff(clues.values)) * clues.usual_length / max(len(clues.values), 1)
        is_padding = is_long and 0 < switches <= thresholds.MASK_SWITCHES and _starts_with_ones(clues)
        if "mask" in hints or is_padding:
            return "mask"
    if clues.kind == "float":
        return "vector" if clues.is_fixed or clues.usual_length >= thresholds.MIN_TOKENS else "quantity"
    if clues.high > 1 and clues.low >= thresholds.LOWEST_TOKEN and "quantity" not in hints:
        has_vocabulary = thresholds.MIN_VOCABULARY <= clues.high < thresholds.MAX_VOCABULARY
        if "tokens" in hints or (is_long and has_vocabulary and "key" not in hints):
            return "tokens"
    are_flags = clues.low >= 0 and clues.high <= 1 and not clues.is_fixed
    if hints & {"key", "category"} or are_flags:
        return "category"
    return "vector" if clues.is_fixed else "quantity"


def _starts_with_ones(clues: Clues) -> bool:
    return not clues.is_fixed or bool(clues.values[:: clues.usual_length].mean() > thresholds.MAJORITY)


def _is_time(clues: Clues, hints: set[Hint]) -> bool:
    """Unix time in seconds, or in a thousandth, millionth or billionth of one, or a date as 20260301."""
    if clues.high < thresholds.COMPACT_DATES[0] or hints & {"key", "group"}:
        return False
    low, high = clues.bulk
    if thresholds.COMPACT_DATES[0] <= low and high <= thresholds.COMPACT_DATES[1]:
        month, day = np.divmod(np.append(clues.values, high) % 10_000, 100)
        are_dates = np.mean((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)) >= 1 - thresholds.ROLE_EXTREMES
        return clues.kind == "int64" and bool(are_dates)
    first, last = thresholds.NAMED_UNIX_TIMES if "time" in hints else thresholds.UNIX_TIMES
    is_in_range = any(first * unit <= low and high <= last * unit for unit in (1, 1e3, 1e6, 1e9))
    return is_in_range and ("time" in hints or "quantity" not in hints)


def _of_integers(clues: Clues, hints: set[Hint]) -> Role:
    if role := _named_key(clues, hints):
        return role
    if "category" in hints:
        return "category"
    if "quantity" in hints:
        return "quantity"
    if (clues.low, clues.high) == (0, 1) or (clues.kind == "int64" and clues.low >= 0 and clues.high <= 1):
        return "category"
    if clues.kind == "float" or "plural" in hints or not len(clues.values):  # As in `clicks`.
        return "quantity"
    if _is_unique(clues):
        is_counter = np.mean(np.diff(np.sort(clues.values)) == 1) > thresholds.COUNTER_STEPS
        return "id" if is_counter or clues.high - clues.low > thresholds.HASH_SPAN else "quantity"
    # Codes count up from 0 or 1 with few gaps. Many of them are told from a count by being about equally common.
    distinct = len(clues.counts)
    is_dense = -1 <= clues.low <= 1 and distinct >= thresholds.DENSE_CODES * (clues.high - clues.low + 1)
    is_flat = clues.counts.max() <= thresholds.FLAT_CODES * clues.counts.mean()
    are_codes = is_dense and (distinct <= thresholds.FEW_CATEGORIES or is_flat)
    are_long_codes = clues.bulk[0] * thresholds.LONG_CODE_SPAN > clues.bulk[1] - clues.bulk[0] > distinct
    # In data that is sorted by its class, the sample has a long run of one class from each shard.
    are_runs = 0 < np.count_nonzero(np.diff(clues.values)) * thresholds.MIN_RECORDS <= len(clues.values)
    return "category" if _repeats(clues) and (are_codes or are_long_codes or are_runs) else "quantity"
