"""The cells of a table that is text: what they look like, the kind that holds them all, and their values.

DuckDB's sniffer cannot choose the kinds. It makes a double of a long id and an integer of 0x1F, and knows no
decimal comma. It judges each file alone, and does not say which cell made a column text.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import Kind

_NON_FINITE = "NaN|-?Infinity"  # The strings that `convert` writes in JSON.
_CURRENCY = r"[$¢-¥₠-₿]"
_SPACES = r" \x{a0}\x{202f}"
_UNIT = "[A-Za-zµ°]{1,3}"
_FIRST_CELLS = 2 * thresholds.CELLS_OF_PLAIN_TEXT


class Form(Enum):
    """Each value matches a whole cell. The first that does is its form."""

    INTEGER = r"0|-?[1-9]\d{0,14}"
    # Where semicolons separate cells, either mark may be the decimal one, and the other may stand between thousands.
    POINT_OR_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}"
    COMMA_OR_THOUSANDS = r"-?[1-9]\d{0,2},\d{3}"
    DECIMAL_COMMA = r"-?(0|[1-9]\d{0,14}),\d+([eE][-+]?\d\d?)?"
    WHOLE = r"-?(0|[1-9]\d{0,6})\.0+"
    LARGE_WHOLE = r"-?[1-9]\d{7,17}\.0+"  # pandas writes ids so if one is missing, and float32 would change them.
    DECIMAL = (
        r"[-+]?((0|[1-9]\d{0,37})\.\d*|\.\d+)([eE][-+]?0*[12]?\d?\d)?|[-+]?(0|[1-9]\d{0,14})[eE][-+]?0*[12]?\d?\d"
        r"|-0|[-+]?(?i:nan|inf|infinity)"
    )
    NON_FINITE = f'"({_NON_FINITE})"'
    LONG_INTEGER = r"-?[1-9]\d{15,18}"  # Too long for a double. One that is too long for int64 is a CODE.
    CODE = r"0\d+|-?\d{16,}|\+\d{7,}"
    BOOLEAN = r"(?i:true|false)"
    MISSING = r"|NA|<NA>|NULL|null|None|\\N"  # As programs write a null.
    NOT_AVAILABLE = "N/A|n/a|#N/A"
    EMPTY_OBJECT = r"\{\}"
    # As a spreadsheet formats numbers: with a decimal comma, thousands separators, a currency or a unit.
    FORMATTED = (
        rf"[-+(]?({_CURRENCY} ?)?\d+([,.'{_SPACES}]\d{{3}})*([,.]\d+)?([{_SPACES}]?({_CURRENCY}|%)|\)| {_UNIT})?"
    )
    PLACEHOLDER = r'"?([-\x{2013}\x{2014}?.*]*|#.+[!?]|(?i:n[./]?a\.?|null|none|nil|unknown|missing))"?'
    IDENTIFIER = r"[A-Z][^a-z]*\d|\d+(\+|-\d+)"  # An id such as C536379, or a band such as 5+ or 18-24.
    TEXT = "anything else"
    NESTED = "a list or an object among single values of JSON, which also counts as TEXT"


_NUMBERS = {Form.INTEGER, Form.WHOLE, Form.LARGE_WHOLE, Form.DECIMAL, Form.LONG_INTEGER}
_AMBIGUOUS = (Form.POINT_OR_THOUSANDS, Form.COMMA_OR_THOUSANDS, Form.DECIMAL_COMMA)
ABSENT_FORMS = (Form.MISSING, Form.NOT_AVAILABLE)
_WORDS = (Form.BOOLEAN, Form.IDENTIFIER, Form.TEXT)
ODD_FORMS = (*_WORDS, Form.FORMATTED, Form.PLACEHOLDER)  # One of these makes text of a column of numbers.
_INTEGERS = r"[-+]?\d+(\.0*)?"
_FLOATS = r"[-+]?((\d{1,38}\.?\d*|\.\d+)([eE][-+]?0*[12]?\d?\d)?|(?i:nan|inf|infinity))"


@dataclass
class CellCounts:
    """The forms of one column's cells. Once it is plainly text, batches with few numbers count as TEXT unseen."""

    forms: Counter[Form] = field(default_factory=Counter)
    firsts: dict[Form, int] = field(default_factory=dict)  # The record that first has each, in one file.
    has_semicolons: bool = False

    def count(self, forms: Iterable[Form]) -> int:
        return sum(self.forms[form] for form in forms)

    @property
    def numbers(self) -> int:
        """With the formatted ones. A column that has codes has none, since its digits are text."""
        return 0 if self.forms[Form.CODE] else self.count([*_NUMBERS, Form.FORMATTED])

    @property
    def seems_numeric(self) -> bool:
        """Whether a column with text in it was likely meant as numbers."""
        words = self.count(_WORDS)
        # Beside more words than plain numbers, 12 OZ is likely a description too.
        signs_of_text = words if words > self.count(_NUMBERS) else self.forms[Form.IDENTIFIER]
        return 0 < self.numbers >= words and signs_of_text <= thresholds.SLIPS_AMONG_NUMBERS

    @property
    def kind_of_numbers(self) -> Kind:
        """The kind that it would have without the cells that are no numbers."""
        kind = CellCounts(Counter({form: self.forms[form] for form in _NUMBERS})).kind(None)
        return "float" if kind == "bytes" else kind

    def add(self, cells: pa.Array, records: NDArray[np.int64]) -> None:
        """`records` has the index of each cell's record."""
        if not self.forms and len(cells) - cells.null_count > _FIRST_CELLS:  # Most columns of text show it at once.
            self.add(cells[:_FIRST_CELLS], records)
            cells, records = cells[_FIRST_CELLS:], records[_FIRST_CELLS:]
        if self._is_more_text(cells):
            self.forms[Form.TEXT] += len(cells) - cells.null_count
            self.firsts.setdefault(Form.TEXT, int(records[0]))
        else:
            is_plain = _is_plain_number(cells, may_have_point=bool(self.forms[Form.DECIMAL]))
            self.forms += Counter({Form.DECIMAL if self.forms[Form.DECIMAL] else Form.INTEGER: count_true(is_plain)})
            if len(places := pc.indices_nonzero(pc.invert(is_plain)).to_numpy()):
                self._match(pc.ascii_trim_whitespace(cells.take(places)), records[places])

    def _is_more_text(self, cells: pa.Array) -> bool:
        if self.count([*_WORDS[1:], Form.CODE]) <= thresholds.CELLS_OF_PLAIN_TEXT or cells.null_count == len(cells):
            return False
        some = cells[:: len(cells) // thresholds.CELLS_OF_PLAIN_TEXT + 1]
        return (
            bool(self.forms[Form.CODE]) or 2 * count_true(_is_plain_number(some, True)) <= len(some) - some.null_count
        )

    def _match(self, rest: pa.Array, records: NDArray[np.int64]) -> None:
        likely = [Form.DECIMAL] if self.forms[Form.DECIMAL] else []  # Whole numbers then no longer matter.
        for form in [*likely, *(form for form in Form if self.has_semicolons or form not in _AMBIGUOUS)]:
            if not len(rest):
                return
            has_form = rest.is_valid() if form is Form.TEXT else _has_form(rest, form.value)
            if form is Form.LONG_INTEGER:
                has_form = pc.and_(has_form, _fits_int64(rest))
            if count := count_true(has_form):
                self.forms[form] += count
                is_taken = has_form.to_numpy(zero_copy_only=False)
                self.firsts.setdefault(form, int(records[is_taken.argmax()]))
                rest, records = rest.filter(pc.invert(has_form)), records[~is_taken]

    def add_json(self, values: pa.Array, records: NDArray[np.int64]) -> None:
        """JSON's text of values that are not all strings."""
        self.add(values, records)
        if self.forms[Form.TEXT]:
            self.forms += Counter({Form.NESTED: count_true(pc.match_substring_regex(values, r'^(\[|\{")'))})

    def add_strings(self, strings: pa.Array, records: NDArray[np.int64]) -> None:
        """JSON's strings, which are text whatever they look like."""
        if not self.forms[Form.TEXT] and not count_true(pc.invert(_has_form(strings, _NON_FINITE))):
            self.forms[Form.NON_FINITE] += len(strings) - strings.null_count
        elif len(strings) > strings.null_count:
            self.forms[Form.TEXT] += len(strings) - strings.null_count
            self.firsts.setdefault(Form.TEXT, int(records[pc.index(strings.is_valid(), True).as_py()]))

    def kind(self, earlier: Kind | None) -> Kind:
        """The narrowest that holds every cell, or the kind that the column had earlier, if that does."""
        forms = {form for form, count in self.forms.items() if count}.difference(ABSENT_FORMS)
        if not forms:
            return earlier or "bytes"
        if earlier == "bytes":
            return "bytes"
        if forms == {Form.BOOLEAN}:
            return "int64"
        if Form.NON_FINITE in forms and forms & _NUMBERS:
            forms = forms - {Form.NON_FINITE} | {Form.DECIMAL}
        if not forms <= _NUMBERS or {Form.DECIMAL, Form.LONG_INTEGER} <= forms:
            return "bytes"
        if Form.DECIMAL in forms or (earlier == "float" and Form.LONG_INTEGER not in forms):
            return "float"
        is_float = Form.WHOLE in forms and forms.isdisjoint({Form.LARGE_WHOLE, Form.LONG_INTEGER})
        return "float" if is_float and earlier is None else "int64"


def settle_decimal_mark(columns: Sequence[CellCounts]) -> bool:
    """Whether a file's is the comma. Cells such as 1.234 count as numbers only if others show which mark it uses."""
    numeric = [each for each in columns if each.count([*_NUMBERS, *_AMBIGUOUS]) > each.count(_WORDS)]
    has_point = any(column.forms[form] for column in numeric for form in (Form.WHOLE, Form.LARGE_WHOLE, Form.DECIMAL))
    has_comma = not has_point and any(column.forms[Form.DECIMAL_COMMA] for column in numeric)
    for column in columns:
        for form in filter(column.forms.__getitem__, _AMBIGUOUS):
            is_number = has_point if form is Form.POINT_OR_THOUSANDS else has_comma
            settled, first = Form.DECIMAL if is_number else Form.FORMATTED, column.firsts.pop(form)
            column.forms[settled] += column.forms.pop(form)
            column.firsts[settled] = min(first, column.firsts.get(settled, first))
    return has_comma


def parse(cells: pa.Array, kind: Kind, has_decimal_comma: bool = False) -> tuple[pa.Array, pa.Array | None]:
    """The cells as int64 or doubles, and if any is not of that kind, those cells alone."""
    if kind == "bytes":
        return cells, None
    wanted = pa.int64() if kind == "int64" else pa.float64()
    texts = cells
    if has_decimal_comma:  # A point would stand between thousands, so such a cell must not pass for a number.
        texts = pc.replace_substring(pc.replace_substring(cells, ".", "'"), ",", ".")
    try:
        return texts.cast(wanted), None
    except pa.ArrowInvalid:
        texts = pc.ascii_trim_whitespace(texts)
    is_missing = _has_form(texts, "|".join(form.value for form in ABSENT_FORMS))
    texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, "^(?i:true)$", "1"), "^(?i:false)$", "0")
    fits = _has_form(texts, _INTEGERS if kind == "int64" else _FLOATS)
    texts = pc.replace_substring_regex(texts, r"^\+|\.0*$", "")
    if kind == "int64":
        fits = pc.and_(fits, _fits_int64(texts))
    is_misfit = pc.invert(pc.or_(fits, is_missing))
    return only(texts, fits).cast(wanted), only(cells, is_misfit) if count_true(is_misfit) else None


def only(cells: pa.Array, is_kept: pa.Array) -> pa.Array:
    """With nulls in place of the others."""
    return pc.if_else(is_kept, cells, pa.scalar(None, cells.type))


def count_true(flags: pa.Array) -> int:
    """pyarrow 10's `true_count` can crash."""
    return int(pc.sum(flags).as_py() or 0)


def _is_plain_number(cells: pa.Array, may_have_point: bool) -> pa.Array:
    """True of most numbers, and several times as fast as a pattern."""
    if may_have_point:
        cells = pc.ascii_ltrim(cells, "-")
    digits = pc.replace_substring(cells, ".", "", max_replacements=1) if may_have_point else cells
    size = pc.binary_length(cells)
    is_short = pc.less_equal(size, 15)
    has_no_padding = pc.or_(pc.invert(pc.starts_with(cells, "0")), pc.equal(size, 1))
    if may_have_point:
        is_short = pc.or_(is_short, pc.and_(pc.less(pc.binary_length(digits), size), pc.less(size, 38)))
        has_no_padding = pc.or_(has_no_padding, pc.starts_with(cells, "0."))
    return pc.and_(pc.ascii_is_decimal(digits), pc.and_(is_short, has_no_padding))


def _has_form(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^({pattern})$")


def _fits_int64(integers: pa.Array) -> pa.Array:
    digits = pc.ascii_ltrim(integers, "-0")
    is_within = pc.less_equal(digits, pa.scalar(str(2**63 - 1), digits.type))
    is_within = pc.or_(is_within, pc.equal(integers, pa.scalar(str(-(2**63)), digits.type)))
    size = pc.binary_length(digits)
    return pc.or_(pc.less(size, 19), pc.and_(pc.equal(size, 19), is_within))
