"""Whether tonight's records are largely an earlier night's."""

from collections.abc import Sequence

from shardwise.drift.history.night import Monitored, Night, SplitNight
from shardwise.drift.timeline import Deviation
from shardwise.outputs.stored.finding import Figure
from shardwise.thresholds import MIN_RECORDS
from shardwise.wording import counted, percent

_LARGELY = 0.3  # A quiet night that is delivered along with a busy one is less than half of the two.
_USUAL_NIGHTS = 7


def repeated(subject: Monitored, tonight: Night, earlier: Sequence[Night], learnt: Sequence[Night]) -> Deviation | None:
    """Some tables always share records between nights: snapshots, and those with few possible records.

    So the share must be well above that of the `learnt` nights. Until that is known, the records must be the same.
    """
    split, now = subject.split, tonight.split(subject.split)
    if now.records < MIN_RECORDS or not (match := _closest(split, tonight, earlier)):
        return None
    share, is_same, source = match
    if share < _LARGELY:
        return None
    usual = [found for night in learnt[-_USUAL_NIGHTS:] if (found := _closest(split, night, earlier))]
    shares = [found[0] for found in usual]
    # One accepted repeat must not hide others for a week, so the highest share is left out once there are a few.
    typical = sorted(shares)[-2 if len(shares) > 2 else -1] if shares else 1.0
    are_often_same = 3 * sum(found[1] for found in usual) >= max(len(usual), 1)
    is_above = share > typical + max(_LARGELY * (1 - typical), min(typical, 0.25))
    if not is_above and (not is_same or are_often_same):
        return None
    words = f"About {share:.0%} of the records in {subject.place} were also in the night of {source.date}"
    if is_same:
        words = f"The {counted(now.records, 'record')} in {subject.place} are those of the night of {source.date}"
    low, high = min(shares, default=0.0), max(shares, default=0.0)
    if shares:
        usually = " to ".join(dict.fromkeys(map(percent, (low, high))))
        words += f"; on the last {counted(len(shares), 'night')}, {usually} were an earlier night's"
    figure = Figure(
        name="repeated", value=share, usual_low=low, usual_high=high, nights=len(shares), since=tonight.date
    )
    return Deviation(f"{words}.", figure)


def _closest(split: str, night: Night, nights: Sequence[Night]) -> tuple[float, bool, Night] | None:
    """The greatest share of the night's records that one night before it had, and whether it had just the same."""
    now = night.split(split)
    matches = [
        (now.hashes.share_in(before.hashes), _are_same(now, before), other)
        for other in nights
        if other.date < night.date and len((before := other.split(split)).hashes.hashes)
    ]
    return max(matches, key=lambda match: match[:2], default=None) if len(now.hashes.hashes) else None


def _are_same(one: SplitNight, other: SplitNight) -> bool:
    is_varied = len(one.hashes.hashes) >= MIN_RECORDS  # A few kinds of record can come in the same numbers by chance.
    return is_varied and one.records == other.records and one.hashes == other.hashes
