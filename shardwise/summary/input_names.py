"""The names that training pipelines give to sequences, masks and flags, where values cannot tell them apart."""

import re

from shardwise.records.columns import FeatureId
from shardwise.summary.role_names import hints_of, label_rank, words_of


class Name:
    """Names that have any of some phrases among their words, and none of some others."""

    def __init__(self, phrases: str, but: str = "") -> None:
        self._pattern = re.compile(rf"(?!.*\b({but or '(?!)'})\b).*\b({phrases})\b")

    def __call__(self, feature: FeatureId) -> bool:
        return bool(self._pattern.match(" ".join(words_of(feature.name))))


_PER_TOKEN = "masks?|types?|segments?|segmentation|positions?|pos|offsets?|starts?|ends?|spans?|weights?|map|lengths?"

is_text = Name(
    "tokens?|input ids|text|sentence|prompt|pieces?|wordpieces|subwords?|bpe",
    but=f"{_PER_TOKEN}|counts?|tags?|index|idx|indices|embeddings?|features|vector|bow",
)
may_be_text = Name("^ids$|(src|tgt|chosen|rejected|question|context|passage|answer|response) ids")
is_about_tokens = Name(
    f"{_PER_TOKEN}|paddings?|shape|sizes?|boundaries|splits|counts?|tags?|masked lm|word ids|indices"
)
is_target = Name("labels?|targets?|decoder|masked lm")
is_loss_mask = Name("(loss|labels?|targets?|lm|completion|response|assistant) (masks?|weights?)", but="attention")

is_attention_mask = Name("attention masks?|attn masks?", but="global|causal|cross")
is_padding_mask = Name("input mask|pad(ding)? masks?|paddings?", but="loss")
is_mask = Name("masks?")
is_segments = Name("segments?|segmentation|attention masks?")
is_other_mask = Name(
    "loss|labels?|lm|mlm|weights?|special|completion|response|assistant|prompt|answer|global|causal|cross|type|p|valid"
)
is_length = Name("len|lengths?|(num|n) tokens|tokens? count|seqlen", but="max|min|chars?|bytes?|words?")
is_sequence_length = Name("^(seq|sequence|true|valid) (len|length)s?$|^seqlen$|^(num|n) tokens$")
is_bare_length = Name("^(len|length)s?$")
is_side_task = Name("next sentence|sentence order")

is_embedding = Name("embeddings?|embeds?|emb|latents?|vectors?|vec|representation|descriptor")
is_picture = Name("images?|img|pixels?|photos?|pictures?|frames?|rgb")
is_sound = Name("audio|waveform|wav|spectrogram|mel")
is_annotation = Name(
    "masks?|seg|segments?|segmentation|annotations?|trimap|gt|ground ?truth|labels?|targets?|objects?|bbox|box(es)?"
    "|keypoints|shape|weights?|class"
)
_is_series = Name("series|window|history|daily|hourly|weekly|days?|hours?|lags?|past|future|usage|demand|load")
_is_generic = Name("features|feats|inputs|targets|labels|ids|tokens|words|activations")
is_description = Name(
    "format|encoding|colorspace|dtype|channels|height|width|depth|len|lengths?|size|num|weights?|version|split|rate|step"
)

is_about_picture = Name("height|width|rows|cols|channels|depth|shape|size|bytes|format|colorspace|mime")
is_about_words = Name("len|lengths?|words|tokens|chars|positions?|offsets")

is_judge = Name("rater|annotator|labell?er|worker|judge|assessor|voter|viewer|listener|reader|buyer|guest|respondent")
is_about_item = Name(
    "(item|movie|product|song|track|artist|book|isbn|asin|sku|ad|article|news|business|game|app|post|recipe|anime"
    "|listing|query|ratings?)(id)?"
)

is_of_episodes = Name("rewards?|step type|is (first|last|terminal)|done|terminal|episode")
is_outcome = Name("actions?|rewards?|discount|next|policy")
is_last_step = Name("is (last|terminal)|dones?|terminals?|terminated|truncated")
is_step_type = Name("step type")
is_real_flag = Name("^is (real|valid)( example)?$|^(example|sample) (weights?|mask)$|^weight$")
is_filler_flag = Name("^is (pad|padding|padded|dummy|filler)( example)?$")


def may_be_readings(feature: FeatureId) -> bool:
    """Whether it is named as a series or a count, as `history` and `clicks` are."""
    hints = hints_of(feature.name)
    return _is_series(feature) or "quantity" in hints or ("plural" in hints and not _is_generic(feature))


def is_item(feature: FeatureId) -> bool:
    """Whether it names or rates what a user acts on, as `movie_id` and `rating` do."""
    words = set(words_of(feature.name))
    is_plain = "key" in hints_of(feature.name) or len(words) == 1 or not words.isdisjoint(["title", "name", "rating"])
    return is_plain and is_about_item(feature)


def is_label(feature: FeatureId) -> bool:
    return label_rank(feature.name) > 0


def shared_words(feature: FeatureId, other: FeatureId) -> int:
    return len(set(words_of(feature.name)) & set(words_of(other.name)))
