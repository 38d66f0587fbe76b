"""Counts, sizes, lists and users' own names, as they appear in messages."""

import difflib
import math
import shlex
from collections.abc import Iterable, Sequence
from decimal import Decimal


def printable(text: str) -> str:
    """The text with control characters, and bytes that were not UTF-8, written as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in storable(text))


def storable(text: str) -> str:
    """The text as valid Unicode, for JSON and protos: only bytes that were not UTF-8 are escaped."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(part: int, whole: int, noun: str = "record") -> str:
    return f"{part:,} of {counted(whole, noun)}"


def span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def number(value: float, digits: int = 4) -> str:
    """A whole or large number in full, up to the size of an int64. Any other has this many digits.

    A double that is too large to hold every integer is rounded to the 15 digits that are sure.
    """
    if isinstance(value, int):
        return f"{value:,}"
    if 2**53 < abs(value) <= 2**63:
        return f"{Decimal(f'{value:.15g}'):,f}"
    if abs(value) <= 2**53 and (value.is_integer() or abs(value) >= 10 ** (digits - 1)):
        return f"{value + 0.0:,.0f}"
    return f"{value:,.{digits}g}"


def percent(share: float) -> str:
    """With two digits or more. It is 0% or 100% only when that is exact."""
    if share <= 0 or share >= 1:
        return f"{share:.0%}"
    return f"{share:.{max(1, 1 - math.floor(math.log10(100 * min(share, 1 - share))))}%}"


def label(value: str | float) -> str:
    """A value from the data."""
    if isinstance(value, str):
        return printable(repr(value[:60]))
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def bound(value: float) -> str:
    """A limit, or a value near one: an integer in full, and a float to the seven digits that a float32 holds."""
    return f"{value:,}" if isinstance(value, int) else f"{value:,.7g}"


def size(count: float) -> str:
    """A number of bytes in decimal units: 84 kB."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.1f} {unit}" if count < 9.95 and unit != "B" else f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:,.1f} PB"


def listed(items: Sequence[str], total: int | None = None, most: int = 3) -> str:
    """The items as prose, "a, b and c", ending in "and 4 more" if there are many. `total` counts any not given."""
    total = len(items) if total is None else total
    shown = [printable(item) for item in items[:most]]
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def spelling_of(text: str) -> str:
    """Equal for texts that differ only in case or white space."""
    return "".join(text.casefold().split())


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a typo of."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the near word, or failing that the first of the known ones."""
    choices = sorted(known)
    near = nearest(word, choices)
    return f"Did you mean {near!r}?" if near else f"The choices are {listed(choices, most=30)}."


def command_line(*arguments: str) -> str:
    """A `shardwise` command, quoted for a shell."""
    return " ".join(map(_quoted, ["shardwise", *arguments]))


def _quoted(argument: str) -> str:
    if argument.isprintable():
        return shlex.quote(argument)
    # Bash's $'...' quoting, for bytes that are unsafe to print to a terminal.
    raw = argument.encode(errors="surrogateescape")
    return "$'" + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}" for byte in raw) + "'"
