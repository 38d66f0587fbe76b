"""Every number that decides a verdict or a role, with its reason. Limits on memory and on the length of a message stay
with their code. A check that stops believing in its guess at one of these must say so, with a `Skip`.
"""

import math
from typing import NamedTuple

# Common to many checks

MAJORITY = 0.5  # What more than this share of the records do is taken for the rule, where nothing else gives one.
MIN_RECORDS = 20  # Fewer cannot show what is usual.
VERY_RARE = 0.01  # So few records that break an otherwise exact pattern are faults, whatever the feature is.

# Fixes

# Dropping more of the data than this changes what it represents, so unless a reader fails on them a person decides.
SAFE_REJECT_SHARE = 0.1

# Files

LARGE_GAP_PERCENT = 10  # Of a file. A gap this large may be sound records under an unknown compression.
SMALL_GAP_BYTES = 1024  # A gap under this cannot hold many records, however small the file.
LARGE_SHARD = 3  # Times the mean number of records. Beyond this, one reader sets the pace.
SMALL_SHARD = 0.2  # Of the mean. A writer's last shard is often smaller than the rest, but rarely by so much.

# Shards that differ in a feature's length or presence

CHANCE_FALSE_ALARMS = 0.0005  # One audit in 1,000, shared between the checks of length and of presence.
CHANCE_UNLIKELY = 0.05  # For one feature with no correction for the others, which is how a reader takes a message.
SPEC_SAMPLE_SHARE = 0.25  # Of the records. People infer a spec from about so much, and it fails on the rest.
COMPLETE_SHARDS = 0.75  # Real nulls come in bursts, so a feature is required only if so many shards never lack it.
MAX_VECTOR_LENGTHS = 3  # A vector that went wrong has one or two other lengths. A list has many.
MIN_VECTOR_LENGTH = 4  # Shorter ones that often differ are more likely to be lists of tags or boxes.
CUT_VECTORS = 0.05  # Of the records. Up to this, floats of any other length are cut vectors. Clips of sound vary more.

# Rules guessed from the data: parallel lists, ragged tensors, boxes and class names

MAX_GUESS_FAULTS = 0.25  # Of the records. Lists that are merely related, as words and word pieces are, differ in more.
SURE_GUESS_FAULTS = 0.05  # Of the records. With 19 for each that breaks it, a rule is sure enough to drop records by.
MIN_DISTINCT_SUMS = 3  # Integers that add up to a list's length at fewer lengths than this may do so by chance.
PARALLEL_IN_SAMPLE = 0.7  # Lists that agree so often in the sample are compared. It allows for the sample's error.
RELATED_IN_SAMPLE = 0.25  # Of the way from chance agreement to full. Lists this close are named as not compared.
MIN_UNUSUAL_LENGTHS = 8  # Records in which lists must agree at other than their usual length, where chance cannot.
OPTIONAL_LIST = 0.02  # A list that is empty beside the others in more of the records than this is optional.
OPTIONAL_LIST_BY_CONVENTION = 0.1  # The same, where a convention expects the list.
BOX_TOLERANCE = 0.01  # Annotations often pass the edge by a pixel, which readers allow.
SURELY_PIXELS = 2  # A scaled coordinate may pass the edge, but not by a whole image.
BOX_PADDING = 0.1  # Of the records. A writer that pads boxes does so in many, so rarer blank boxes are faults.
RARE_CLASS_PAIR = 0.1  # Of the records with an id's usual name. A commoner second name may be a finer class.
CLEAR_CLASS_PAIR = 1.5  # Times as many records as its rival. A smaller lead does not show which of the two is right.
MAX_CLASS_FAULTS = 1 / 3  # Of the classes in dispute. Beyond this, the wrong name leads in some of them by chance.

# Classes and groups across splits

MISSING_CLASS_FALSE_ALARMS = 0.0005  # For all the classes and splits of one label together.
RARE_CLASSES = 0.05  # A class that no record has may be as rare as this quantile of the others.
MAX_NAMED_CATEGORIES = 100  # Strings under a bare name such as `subject`. MMLU has 57, and people come in more.
COARSE_GROUPS = 2  # Times the smallest split. If the usual group is larger, no new split can keep the shares.

# A feature that gives the label away. Errors are a share of those of always predicting the commonest class.

LEAK_ERRORS = 0.025  # Iris petals leave 6%, and a mushroom's odour 3%.
MIRROR_ERRORS = 0.07  # For a feature with no more values than classes. The most partisan vote in Congress leaves 11%.
UNSEEN_ERRORS = 3  # Added to those seen, so that a small dataset that is separable by luck is not accused.
SAME_QUANTITY = 0.001  # Closer than any earlier value of a series comes.
LEAK_RANGES = 2  # Of a number, for each class. With more it identifies records, and does not measure anything.
LEAK_BIN_RECORDS = 4  # Ranges of fewer records could fit any labels.
MAX_LEAKING_CATEGORIES = 1000  # More are ids of something.
LEAK_NEIGHBOURS = 0.4  # Of the changes of class that chance gives the sample. A leak at the limit gives half of this.
LEAK_SAMPLE_CHANGES = 8  # If chance gives the sample fewer, it cannot rule out a feature.

# Names

MIN_LETTERS_FOR_TYPO = 5  # Shorter names that differ by a letter, such as xmin and ymin, are different words.
MAX_NAMES_ALIKE = 4  # More names than this, all one letter apart, are a deliberate series.
COMMON_IN_SHARD = 0.1  # Of a shard's records. Rarer features can land in different shards by chance.
MIN_NAMES_WITH_IDS = 1000  # Wide tables have hundreds of numbered columns.
MAX_RECORDS_A_NAME = 2  # A name that holds an id is in one record, or two if that was repeated.
SHARE_OF_NAMES_WITH_IDS = 0.9  # Of a family of names, which must be that rare.

# A shard whose values are unlike its peers'

MIN_PEERS = 4  # Two shards against a third are too few to say what is normal.
SOUND_PEERS = 0.6  # The share of the peers that sets the norm. The others may be bad themselves.
ODD_SHARD_FALSE_ALARMS = 0.001  # For all the shards and features of a split together.
ODD_SHARD_DISTANCE = 0.4  # The share of a shard's values that would have to move. Days of real data differ by less.
ODD_SHARD_SCATTER = 3  # Times the distance of the sound peers, for data whose shards all differ somewhat.
MAX_SHARD_DISTANCE = 0.9  # If the peers scatter so much that a shard would have to be further off, the check gives up.
CONSTANT_SHARD_DISTANCE = 0.02  # A shard with one value is odd much sooner, as when it lacks a rare label.
CONSTANT_SHARD_SCATTER = 4  # As ODD_SHARD_SCATTER, and higher because rare values come in bursts.
CONSTANT_SHARD_EVIDENCE = 2  # Times the number of other values whose absence chance could just explain.
MUCH_LARGER = 2  # Times the usual bound, from which a message says "much larger" and not "different".

# Roles

ROLE_EXTREMES = 0.1  # Of the numbers at each end. Placeholders such as 0 and -1 must not change a role.
FIXED_LENGTH_SHARE = 0.8  # Of the records. A vector is still one when some of it has been cut.
MIN_REPEATS_FOR_DOMAIN = 2  # Of each string, on average. With fewer, the next data will hold others.
ID_VARIETY = 0.95  # Distinct values as a share of all. Ids stay above this with a few repeated records.
CATEGORY_VARIETY = 0.5  # At or under this, a value occurs twice on average.
FEW_CATEGORIES = 20  # So few values are categories, however often each occurs.
MAX_CATEGORY_BYTES = 64  # Anything longer is content, whatever its name.
MAX_BINARY_KEY_BYTES = 32  # The size of a SHA-256 digest.
MIN_TOKENS = 16  # Shorter lists are more often tags, shapes or boxes.
LOWEST_TOKEN = -100  # What PyTorch's losses ignore, and so a common padding.
MIN_VOCABULARY = 256  # Smaller numbers may as well be pixels.
MAX_VOCABULARY = 2**20  # The largest tokenizers have a quarter of this.
MASK_SWITCHES = 2  # In a record: off where the padding starts, and on again for the next record.
UNIX_TIMES = (1.2e9, 2e9)  # 2008 to 2033. Other quantities rarely keep within so narrow a range.
NAMED_UNIX_TIMES = (6e8, 2.6e9)  # 1989 to 2052, for a feature that is also named as a time.
COMPACT_DATES = (19000101, 21001231)
COUNTER_STEPS = 0.9  # Of the steps between sorted values, which are 1 in a counter, except between shards.
HASH_SPAN = 2**56  # No measurement varies by so much.
DENSE_CODES = 0.8  # Of the numbers in their range, which class ids fill, except for the rarest.
FLAT_CODES = 3  # Times the mean count. The commonest value of a count or a measurement stands out by more.
LONG_CODE_SPAN = 0.001  # Of their size. Codes such as census tracts share their first digits.

# Token sequences and empty records

MIN_PADDED = 0.02  # Of the records. Fewer may end in a run of one token by chance, unless it is 0 or negative.
MIN_PADDED_IN_BUCKETS = 0.2  # The same among lists of several lengths, which mostly are not padded at all.
PADDING_OVER_CHANCE = 10  # Times as many records as would end in a run of so common a token.
USUAL_PAD_WEIGHT = 10  # A run of 0 or -100 counts for so many runs of another id, which may be a repeated token.
SPECIAL_TOKEN_SHARE = 0.8  # Of the distinct sequences. No ordinary word starts or ends so many.
MIN_FRAMED = 5  # Distinct sequences. Fewer may start alike by chance.
MIN_REPEATED_TOKENS = 8  # Shorter repeats, such as "no no no", are ordinary text.
MAX_PHRASE = 16  # Tokens.
MIN_PHRASE_REPEATS = 4  # A refrain or a parallel sentence comes two or three times.
TOKENS_A_STRAY = 10  # Beyond twice LONG_REPEAT, one token in so many may break a repeat, as a prompt does.
FEW_TOKENS = 3  # So few distinct tokens, in any order, are no text.
LONG_REPEAT = 32  # Tokens, from which chance explains neither that, nor a repeat in an alphabet of four letters.
SERIES_CORRELATION = 0.35  # Between neighbours' ranks. That of token ids is near 0, and that of readings far above.
MIN_EMBEDDING = 8  # Shorter vectors are positions, boxes or speeds, for which zero is a value.
SURE_EMBEDDING = 64  # So many signed numbers are an embedding even beside a timestamp.
VECTOR_DENSITY = 0.9  # The share of a vector's numbers that are not zero, from which all zeros cannot be chance.
NAMED_VECTOR_DENSITY = 0.25  # The same for one that is named as an embedding. A ReLU leaves about half.
MAX_METADATA = 2  # Scalars beside a vector or a text, such as its source. With more, the record is a row of a table.
MAX_METADATA_OF_TOKENS = 8  # Token sequences come with more: answer positions, several targets, a language.
BLANK_LEVELS = 2  # Of 255. Lossy compression moves the pixels of one colour by so much.
BLANK_BYTES_A_PIXEL = 1 / 16  # JPEG, the least thrifty, takes under half of this for one colour.
BLANK_HEADER_BYTES = 2048  # Tables and palettes take less.
MASK_AGREEMENT = 0.9  # Of the records, which a mask or a length must fit if its name does not tie it to the tokens.
PAD_RUN_CHANCE = 1e-9  # Where the pad id is a token too, a text may end in any run of it that is likelier than this.
MUCH_PADDING = 0.5  # From this share, batching by length or packing would halve the cost of training.
LENGTH_SPIKE = 5  # Times the records of any of the next lengths. Only a limit puts so many at the longest.

# Order

MIN_SAMPLE_FOR_ORDER = 50  # Records. Fewer cannot show that the data is mixed.
GROUPED_NEIGHBOURS = 1.5  # Times as often as by chance that neighbours share a class, before the classes are counted.
OUT_OF_ORDER = 0.1  # Of the records. With a few strays, data still trains as if it were sorted.
FEW_CLASSES_IN_SHARD = 0.6  # Of those that the shard would have if its split were shuffled.
SORTED_SHARE = 0.75  # Of a split's records, which must be in shards that show the order.
SORTED_EVIDENCE = 14  # The negative logarithm of a probability: one in a million.
SORTED_EVIDENCE_A_SHARD = 2  # About what a shuffled shard shows, if it shows any.

# Spellings

MIN_SAMPLE_FOR_CATEGORIES = 100  # Fewer records or values cannot show whether strings are categories.
ALL_DISTINCT = 64  # So many draws from 500 categories almost always repeat one.
COMMON_VALUE = 5  # Times in the sample.
LIST_OF_WORDS = 2  # Strings a record, above which they may be a sentence.
WORDS_SEEN_ONCE = 0.1  # Of those strings. Prose keeps bringing new words, and tags do not.
RARE_SPELLING = 0.1  # Of the usual spelling's records. Above this, a person should say which is right.
SYMBOL_LETTERS = 2  # In so short a value, such as mW or Co, case often has a meaning.

# Images, sounds, tensors and raw buffers

COMMON_SIZE = 0.1  # Of the sample. Values of which no size is this common vary freely, and their sizes are not counted.
MIN_RECORDS_FOR_ONE_SHAPE = 3  # In a shard. Fewer often have one size or shape by chance.
USUAL_SHAPE_SHARE = 1 / 3  # Where the commonest shape has less, the shards are buckets by size.
DTYPE_AGREEMENT = 0.8  # Of the buffers, which must look like one dtype. A guess from a few bytes is sometimes wrong.
MAX_MASK_VALUES = 64  # A grey photo has more pixel values, and a mask seldom has more classes.
STRAY_PIXEL_GAP = 5  # Every class must be this many times as common as a stray value, or the stray is a rare class.

# Drift and skew. The config's `drift` has the thresholds of the distances.

MIN_NIGHTS = 10  # Fewer do not show how nights vary, so only very large changes are found.
DISTANCE_FALSE_ALARMS = 0.0005  # For all the distances between two samples of one distribution.
COUNT_FALSE_ALARMS = 1e-9  # For one count. There may be thousands of features, each with many values.
PERCENTILE_ERROR = 0.003  # The divergence that can arise just from estimating both sides' bins from percentiles.
MIN_EXPECTED = 5  # Records of a class. With fewer, chi-squared does not hold, and having none is no surprise.
SPARSE_BIN_RECORDS = 20  # Below this many for each bin, some bins are empty.
SPARSE_BIN_NOISE = 1.4  # An empty bin adds this much more to a divergence than chi-squared says.
FEW_NUMBERS = 12  # With more distinct numbers, a median says more than one number's share.
MAX_STABLE_CATEGORIES = 50  # Among more, a single one that comes or goes is routine.
MAX_TURNOVER = 4  # If more categories than this come and go at once, that is normal for the feature.
GONE_CATEGORY = 0.002  # The share from which a category that has gone is worth a finding.
NEW_CATEGORY = 0.01  # The same for one that is new, or was rare. Sound data gains more categories than it loses.
RATE_FACTOR = 1.6  # Of a flag's rate. It finds one that has halved, with room for noise.
SPIKE_SHARE = 0.005  # Of the values, at one extreme. A placeholder in fewer does little harm.
SPIKE_FACTOR = 10  # Times the share that the value, or that extreme, had before.
SPIKE_OVER_MEAN = 3  # Times the mean share of a value, since every one of a few coarse numbers is common.
SURE_SPIKE = 0.15  # A share that is a spike however coarse the numbers are.
SCALE_JUMP = 10  # Times a median. Growth does not do that overnight, and a change of unit does.
SPREAD_JUMP = 5  # Times the spread, which a change of unit moves too and a young counter does not.
SAME_FACTOR = 0.1  # Times whose median and spread grow by one factor, to within this, were multiplied.
COUNTER_NIGHTS = 0.8  # Of the nights. Numbers that start where the night before ended on so many are a counter.
EVEN_SPREAD = 0.1  # How far the quartiles of a counter may lie from where an even spread puts them, as a share.
SPARSE_VECTOR = 0.1  # If one value has more than this share, a position can be constant by chance.

# The nightly gate. These were chosen on the first half of a year of five real tables; see docs/nightly.md.


class Margin(NamedTuple):
    """How far a figure must lie from the nearest earlier nights to fail."""

    least: float  # On the figure's own scale.
    steps: float  # And in its usual steps from night to night. Real nights have heavy tails, so these are many.
    early: float = math.inf  # In place of `least`, before MIN_NIGHTS.
    slide: float = math.inf  # In place of `least`, for a gradual change.


SAMPLING_SPREADS = 5  # Standard deviations of sampling, which a gap must also exceed.
SLIDE_SPREADS = 5  # Of the nights before a slide.
NOTE_EXCESS = 0.6  # Of the margin. From here to the whole of it, a figure has merely moved.
DRAWN_AS_CAUSE = 1.0  # Widths outside its usual range, which chance rarely reaches, from which a chart blames a figure.
STILL_FAILING = 0.6  # Of the margin, for what failed last night, so that a lasting fault does not flicker.
TREND_SPREADS = 4  # Standard errors of the weekly change, from which it is a trend.
WEEKLY_GAIN = 0.65  # The day of the week matters if weekly steps are under this share of nightly ones.
FEW_STEPS = 3  # The usual step is widened by this over the number of steps that it was measured on.
NEARLY_ALWAYS = 0.1  # The share of nights on which something may not hold, and still have always held.
LONG_HELD_NIGHTS = 21  # Fewer nights without nulls are common in features that have bursts of them.

# In the log of the number of records:
VOLUME = Margin(0.15, 4.5, early=0.9)
FIRST_WEEK_VOLUME = Margin(0.15, 4.5, early=2.0)  # A first weekend may be several times as quiet.
VOLUME_NOISE = 0.8  # Of a Poisson count's deviation.
HOLIDAY_GAP = 0.45  # Up to this, a weekday may have the volume of another day of the week. Half the records is beyond.

# In shares, whose odds must also change by ODDS_FACTOR:
ODDS_FACTOR = 1.5  # It finds a rate that has halved, with room for noise.
COPIES = Margin(0.02, 4, early=0.25)
MISSING = Margin(0.1, 7, early=0.5)  # Storms and outages bring bursts of nulls.
LESS_MISSING = Margin(0.2, 7)  # A broken sensor that is mended must pass.
NEWLY_MISSING = Margin(0.05, 7)
RATE = Margin(0.002, 5)  # Of the rarer of two values.
CATEGORY_SHARE = Margin(0.03, 7)
NEW_VALUES = Margin(0.05, 7, early=0.5)
NEW_AMONG_MANY = Margin(0.1, 7)  # A value that a night had no room for looks new.
NEW_AS_USUAL = Margin(0.5, 7)  # Where values come and go every night, as articles do.
NEW_SHAPES = Margin(0.15, 7, early=0.5)
SPIKE = Margin(0.02, 7, early=0.5)
LETTER_CASE = Margin(0.25, 3, early=0.5)
ROUNDED = Margin(0.3, 2, early=0.6)
REFINED = Margin(0.3, 4)

# In the arcsine of a share:
CONSTANT = Margin(0.01, 3, early=0.2)
GONE = Margin(0.01, 4, early=0.6)
GONE_NOISE = 0.8  # Of a sample's deviation. With SAMPLING_SPREADS, a value must be due about 16 times.
GONE_AMONG_MANY = 0.01  # Among more than MAX_STABLE_CATEGORIES, one with a smaller share may just be out of season.
DUE_RECORDS = 10  # Fewer may be absent by chance, since records come in baskets and sessions.
WEEKLY_FLAG = 0.4  # If one value has had this share, the feature may be constant on some days of the week.
SPIKE_BEFORE = 0.05  # Of tonight's share of a number. If an earlier night had as much, it is no new spike.
FILLED_RECORDS = 3  # With a placeholder, on a night without the usual nulls.
PLACEHOLDERS = (0, -1, -9, -99, -999, -9999, 99, 999, 9999)
PLACEHOLDER_TEXTS = ("", "0", "-1", "-", "?", "na", "n/a", "nan", "null", "none", "unknown")

# In logs:
MAGNITUDE = Margin(1.8, 4, early=2.2)  # Weather and delays move by a few times, and a unit by ten or more.
MEAN_SIZE = Margin(0.2, 7, early=2.0)  # Of text, blobs or lists.
SIZE_NOISE = 0.3  # The least that one text's size is taken to vary by.
LONGEST = Margin(0.15, 5)
LONGEST_PADDING = 8  # Bytes that are added first, since one byte less is no truncation.
SEGMENT_SCALE = Margin(1.4, 5)  # Its median must also be beyond what the whole feature has held.

# In standard deviations of a usual night's values:
STEADY_STEP = 0.06  # A level that moves by less from night to night has held. Any other merely moves.
STEADY_LEVEL = Margin(0.3, 7, slide=0.12)
MOVING_LEVEL = Margin(1.0, 7)
SKEWED = 3  # Positive numbers whose 95th percentile is so many times their 5th are compared by their logs.
POSITION_MEAN = Margin(0.25, 7)
POSITION_SPREAD = Margin(0.4, 5, early=0.5)

# In hours:
TIME_OF_NIGHT = Margin(1.5, 4, early=12)  # Summer time moves a clock by one.
END_OF_NIGHT = Margin(3, 5)
NEAR_NIGHT_DAYS = 3  # Timestamps that are usually so near a night's date follow it.

# Between features, in strengths from 0 to 1:
ASSOCIATION = Margin(0.15, 2)
TIE = 0.2  # Weaker ones come and go.
CLOSE_TIE = 0.5
EXACT_TIE = 0.9
BROKEN_TIE = 0.33  # Of the usual strength.
CHANCE_TIE = 4  # Over the root of the number of records: the most that chance gives a feature's strongest tie.
ORDER = Margin(0.5, 3)
ORDER_SHARE = 0.25  # Of the records, that may be against the order of two related numbers.
JOINT_ABSENCES = 50  # Records that lacked two features together, and none that lacked one alone, make it a rule.
SEGMENT_RECORDS = 8  # In the sample. Fewer give no median.
COMMON_VALUES = 0.2  # Of a category's records. If its commonest values hold fewer, they show no relation.
MIXED_UNITS = 7  # In logs. A segment whose values span more, such as items and millilitres, has no one scale.
SEGMENT_MISSING = Margin(0.6, 3)
SEGMENT_GAPS = 0.1  # If some segment often lacks a feature in more of its records, outages are routine there.
LOST_SOURCE = 0.05  # A category of this share that has gone explains a change of volume, and of other features.

# Tables that are text

CELLS_OF_PLAIN_TEXT = (
    200  # After so many texts, a sample of this size says whether a batch is worth a look at each cell.
)
SLIPS_AMONG_NUMBERS = 2  # So many cells such as C536379 or 5+ may be slips. More show a column of ids or bands.

# Near copies

NEAR_BANDS = 21  # Of three MinHashes each. Texts that share 60% of their word pairs then meet 99 times in 100.
NEAR_TEXT_BITS = 21  # Of 64, one from each MinHash. Unrelated texts differ in 32, give or take 4.
NEAR_EDITS = 0.2  # Of a text's own words, that may be added, dropped or changed.
NEAR_MIN_WORDS = 5  # Shorter texts are alike by chance.
NEAR_EDITED_WORDS = 8  # In a shorter text, one word is the point of it.
NEAR_EDITED_SIDE_WORDS = 24  # The same for a question, a caption or a hypothesis beside a larger input.
NEAR_OTHER_WORDS = 4  # So many in a row that took the place of others are another question, not an edit.
NEAR_OTHER_TOKENS = 6  # The same in tokens, of which a word may have several.
NEAR_SPECIAL_TOKENS = 2  # Most lists start and end with one, which says nothing.
NEAR_ALPHABET_USES = 2  # Words that a text usually has more often than this are letters, or as few.
NEAR_SHINGLE_BITS = 16  # Of those, enough are hashed together to be as rare as a pair of real words.
TEMPLATE_TEXTS = 8  # A phrase in fewer of the sample's texts is no template,
TEMPLATE_SHARE = 0.01  # nor is one in a smaller share of them.
NEAR_PICTURE_BITS = 12  # Of 64 in the perceptual hash. Unrelated photos differ in about 32.
NEAR_LIKENESS = 0.8  # The agreement of two thumbnails' slopes. Other photos of a like subject stay under 0.5.
NEAR_PATCH_LEVELS = 30  # Of 255. A patch that differs by more shows another object. Strong brightening gives less.
NEAR_PLAIN_GROUND = 0.15  # A thumbnail that is even over more of its area,
NEAR_PLAIN_SHADING = 0.05  # and shaded over less, shows a plain shape.
NEAR_PLAIN_LIKENESS = 0.99  # Two people may draw such a shape very much alike.
NEAR_BLANK_LEVELS = 8  # Of 255. A thumbnail that spans fewer holds only noise.
NEAR_MASK_COLOURS = 64  # A lossless picture with no more, beside one that has more, is its mask.
NEAR_REACH = 2  # Links from a cluster's leader. Further on, a chain of small edits has made something else.

# Personal data

LOOK_ALIKES_OF_IDS = 2  # For each record with a valid card or phone number. Ids give nine or more, and real ones few.

# Repeats and leaks

SAMPLED_IDENTITIES = 1 << 17  # Of one split. They take 7 MB, and put a share of 1% within a twentieth of itself.
SAMPLE_MARGIN = 4  # Shards keep hashes as if the dataset had this many times fewer records than its size suggests.
TELLING_DETAIL = 48  # Bits in one record: about eight words or tokens. People repeat shorter sentences by chance.
TELLING_BITS = 64  # In the inputs of any record. Among a billion such records, no two match by chance.
TELLING_MESSAGE_BYTES = 16  # In a message whose fields are unknown.
CONTENT_VARIETY = 0.5  # Different values, as a share of different records. A rarer text or vector is a category.
SUBJECT_VARIETY = 0.9  # Likewise, for a text to be what its record is about, and not the description of an item.
PICTURE_VARIETY = 0.1  # Likewise for a picture or a sound, which may come with ten captions or questions.
MAX_TAG_BYTES = 256  # A file's name or digest is no longer.
LABEL_REPEATS = 0.25  # Of a sample's records, that must repeat a label before a feature can be seen to follow from it.
ALIKE_BY_NATURE = 5  # Records with equal inputs, or inputs that come three times. Copies seldom reach either.
BLOCK_MATCHES = 10  # Pairs of a sample that agree in some features. Fewer give no measure of their chance.
MIN_UNIQUE_BITS = 5  # Nine different records. In fewer, any feature may happen never to repeat.
UNIQUE_FEATURE_BITS = 10  # More than a sample can show, for a feature that alone tells all its records apart.
MAX_FEATURE_BITS = 24  # The precision of a float.
MATCHES_OVER_CHANCE = 1000  # Times the expected matches. Sound data gets there once in as many audits.
MAX_COPIES = 4  # Of each record. More, in equal numbers, is as likely a design: weights, or every mix of some factors.
COPY_NOISE = 3  # Records that chance may have left out of a count that is 0.
COPY_EXCESS = 3  # Times the most pairs that independent draws could give.
SHARE_OF_COPIES = 0.25  # Of a dataset's copies. A split with fewer may have only its chance matches.
SPLIT_SLACK = 0.25  # Of the way from the share of pairs that chance puts across two splits to all of them.
NOTED_MATCHES = 0.1  # Of the records. Where more match by chance, that is the nature of the data.

# Changes of schema

RARE_BY_CHANCE = 1e-4  # A rare feature that has come or gone is only a note, unless chance is less likely than this.
SURE_OF_SIZE = 100  # Records. In fewer, an optional list may have had one length by chance.
