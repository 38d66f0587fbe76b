"""How far a check trusts a rule that it guessed from the data, given how many records break it."""

from shardwise import thresholds


def is_believed(breaking: int, total: int) -> bool:
    """Whether the records that break the rule are reported. If not, the check must say so with a `Skip`."""
    return breaking <= thresholds.MAX_GUESS_FAULTS * total


def risk_of_guess(breaking: int, total: int, guess: str) -> str:
    """The risk of dropping those records, or "" if the evidence for the rule is overwhelming."""
    return "" if breaking <= thresholds.SURE_GUESS_FAULTS * total else f"it is only a guess that {guess}"
