"""Decides, without a label map, which pairs of a class id and a name are wrong."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from shardwise import thresholds
from shardwise.records.tally import Tally
from shardwise.state.rules import Label
from shardwise.wording import spelling_of


def usual_pairs(totals: Mapping[Label, Tally]) -> tuple[dict[str | int, str | int], dict[str | int, str | int]]:
    """The commonest name of each id, and the commonest id of each name."""
    rarest_first = sorted(totals, key=lambda label: (totals[label].total, label))
    return {label[0]: label[1] for label in rarest_first}, {label[1]: label[0] for label in rarest_first}


class OddPairs(NamedTuple):
    """The pairs whose id or name is commoner in another pair, their rival."""

    blamed: list[Label]
    undecided: list[Label]  # Either the pair or its rival is wrong, but the counts do not show which.
    excused: list[Label]  # They may be fine classes of a coarse id, or two classes with one name.
    evidence: tuple[int, int]  # How often the blamed pairs occur, and how often they and their rivals do.

    @staticmethod
    def of(totals: Mapping[Label, Tally]) -> "OddPairs":
        names, numbers = usual_pairs(totals)
        counts = {label: tally.total for label, tally in totals.items()}
        moved: dict[Label, Label] = {
            pair: (numbers[pair[1]], pair[1]) for pair in totals if numbers[pair[1]] != pair[0]
        }
        second: dict[Label, Label] = {
            pair: (pair[0], names[pair[0]]) for pair in totals if pair not in moved and names[pair[0]] != pair[1]
        }

        def is_rare(pair: Label, rival: Label) -> bool:
            return counts[pair] <= thresholds.RARE_CLASS_PAIR * counts[rival]

        # Two classes may share a name, so a name's other id counts only if it is rare, or ids and names are crossed.
        names_by_id = Counter(number for number, _ in totals)
        are_crossed = any(names_by_id[number] > 1 for number, _ in moved)
        wrong = {pair: rival for pair, rival in moved.items() if are_crossed or is_rare(pair, rival)}
        # An id may be a coarse class, so its second name counts only if it is rare or merely another spelling.
        are_rare = sum(map(counts.__getitem__, second)) <= thresholds.SURE_GUESS_FAULTS * sum(counts.values())
        for pair, rival in second.items():
            is_spelling = spelling_of(str(pair[1])) == spelling_of(str(rival[1]))
            if rival not in moved and (is_spelling or (are_rare and is_rare(pair, rival))):
                wrong[pair] = rival

        def evidence(pairs: list[Label]) -> tuple[int, int]:
            everything = {*pairs, *(wrong[pair] for pair in pairs)}
            return sum(counts[pair] for pair in pairs), sum(counts[pair] for pair in everything)

        faults, total = evidence(list(wrong))
        clear = [pair for pair, rival in wrong.items() if counts[rival] >= thresholds.CLEAR_CLASS_PAIR * counts[pair]]
        blamed = clear if faults <= thresholds.MAX_CLASS_FAULTS * total else []
        undecided, excused = wrong.keys() - blamed, (moved | second).keys() - wrong.keys()
        return OddPairs(blamed, sorted(undecided), sorted(excused), evidence(blamed))
