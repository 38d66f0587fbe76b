from collections.abc import Iterable, Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.padding_rules import CODE, TOO_LONG, TOO_SHORT, MaskRule, padding_rules
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.state.rules import Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.summary import input_names as names
from shardwise.wording import listed, share

_OF_MASK = {TOO_LONG: "keeps the padding of {}", TOO_SHORT: "hides real tokens of {}"}
_OF_LENGTH = {TOO_LONG: "is more than the true length of {}", TOO_SHORT: "is less than the true length of {}"}


class PaddingMismatch(RuleCheck):
    """An attention mask, segment ids or a length disagrees with the padding of a token sequence.

    A model then attends to padding, or never sees some of the tokens. The pad id and its side are learnt from the
    data. Where the pad id is also the end-of-text token, a mask may keep one. Loss masks, masked-LM weights and token
    types are not compared, and nor are records that the data marks as fillers.
    """

    code = CODE
    severity = "warning"
    fix = "Make the mask or the length from the same tokens that are written, after truncating and before padding."

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterable[RecordRule]:
        return padding_rules(sample, config)

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        partner, tokens = subject
        found, total = groups[None], self.whole.records.total
        is_mask = any(isinstance(rule, MaskRule) and rule.partner == partner for rule in self.context.plan.rules)
        ways = [
            f"{said.format(tokens)} in {share(groups[way,].hits, total)}"
            for way, said in (_OF_MASK if is_mask else _OF_LENGTH).items()
            if (way,) in groups
        ]
        effect = "attends to padding" if is_mask else "reads padding as text"
        effect = "never sees those tokens" if (TOO_SHORT,) in groups else effect
        message = f"It {listed(ways)}, in {self.name(found)}. A model {effect}."
        is_sure = names.is_attention_mask(partner) or found.hits <= thresholds.SURE_GUESS_FAULTS * total
        fix = or_reject(self.fix, "" if is_sure else f"{partner} may be meant to differ from the padding")
        yield self.problem(message, self.records(subject, found), [partner], fix=fix)
