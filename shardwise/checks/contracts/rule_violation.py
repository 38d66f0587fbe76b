from collections.abc import Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.contracts.user_rules import CODE, PythonRule, SqlRule, key_of, parse_rule
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.selectors import Labelled
from shardwise.checks.verdicts import Records, Skip, Verdict
from shardwise.config import Config
from shardwise.config.rules import UserFunction
from shardwise.records.columns import FeatureId
from shardwise.state.rules import TOO_MANY_LABELS, Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.withholding import Withheld
from shardwise.wording import printable, share

_MAX_PROBLEMS = 3  # For one rule.


class RuleViolation(RuleCheck):
    """Records break a rule that was given with `--rule`, or under `rules` in the config.

    A record breaks a rule in SQL if the condition is false. NULL passes, as in SQL's CHECK. So that a mistake cannot
    pass unnoticed, it is also an error if the rule names a feature that no record has, or cannot be evaluated on a
    record.
    """

    code = CODE
    severity = "error"
    fix = "Fix the writer, or drop those records with `shardwise normalize --reject NAME`."
    config_keys = ("rules",)
    is_certain = True

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        shows_values = not Withheld.of(config)
        for name, given in config.rules.items():
            if isinstance(given, UserFunction):
                yield PythonRule(name, given, shows_values)
            else:
                yield SqlRule(name, parse_rule(name, str(given), sample), shows_values)

    def skip(self) -> Skip | None:
        return super().skip() if self.context.config.rules else Skip(self.code, "there is no --rule")

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        groups, records = evidence.get((), {}), self.whole.records.total
        for name, rule in self._rules.items():
            features, stated = self._features(rule), f"The rule {printable(name)}"
            mistakes = self._mistakes(name)
            for problem, mistake in mistakes.items():
                group = groups.get(key_of(name, problem).label, Group())
                yield self.problem(mistake, group, features, fix="Correct the rule.", rule=name, is_usage=True)
            if (broken := groups.get(key_of(name).label)) and not self._unknown(rule):
                stated += f", `{printable(rule.condition.text)}`," if isinstance(rule, SqlRule) else ""
                message = f"{stated} fails in {share(broken.hits, records)}, in {self.name(broken)}."
                at_fault = Records(Labelled((rule,), frozenset([key_of(name)])), broken)
                yield self.problem(message, at_fault, features, fix=self._fix(rule, broken), rule=name)

    @property
    def _rules(self) -> dict[str, SqlRule | PythonRule]:
        return {rule.name: rule for rule in self.context.plan.rules if isinstance(rule, SqlRule | PythonRule)}

    def _features(self, rule: SqlRule | PythonRule) -> list[FeatureId]:
        names = rule.condition.names if isinstance(rule, SqlRule) else []
        named = (FeatureId(name, is_list) for name in names for is_list in (False, True))
        return [feature for feature in named if feature in self.whole.features]

    def _unknown(self, rule: SqlRule | PythonRule) -> list[str]:
        if isinstance(rule, PythonRule) or self.whole.is_capped or not self.whole.records.total:
            return []
        return list(rule.condition.unknown_names(self.whole.features))

    def _mistakes(self, name: str) -> dict[str, str]:
        """A sentence for each thing that keeps the rule from working, by its label."""
        stated, totals = f"The rule {printable(name)}", self.totals.get((), {})
        if unknown := self._unknown(self._rules[name]):
            return {"unknown names": f"{stated} cannot be used. {' '.join(unknown)}"}
        if TOO_MANY_LABELS in totals:
            return {"too many": f"{stated} was not counted, because the rules raised thousands of different errors."}
        problems = {
            str(problem): tally for (owner, problem), tally in sorted(totals.items()) if owner == name and problem
        }
        return {
            problem: f"{stated} gives an error in {share(tally.total, self.whole.records.total)}: {printable(problem)}."
            for problem, tally in list(problems.items())[:_MAX_PROBLEMS]
        }

    def _fix(self, rule: SqlRule | PythonRule, broken: Group) -> Fix:
        if isinstance(rule, PythonRule):
            return Fix("Fix the writer, or give `normalize` the same rule, and its name under `normalize.reject`.")
        is_most = broken.hits > thresholds.MAJORITY * self.whole.records.total
        return or_reject("Fix the writer.", "most records break the rule, which may be wrong" if is_most else "")
