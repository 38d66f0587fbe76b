from collections.abc import Iterator, Mapping

from shardwise.checks.check import NO_RULES
from shardwise.checks.contracts.user_rules import CODE, PythonRule, SqlRule, key_of, parse_rule
from shardwise.checks.evidence import Group
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.selectors import Labelled, Selector
from shardwise.config import Config
from shardwise.config.rules import UserFunction
from shardwise.errors import ShardwiseError
from shardwise.profiles.rules import TOO_MANY_LABELS, Label, RecordRule
from shardwise.profiles.sampling import Sample
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import Finding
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

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        shows_values = not Withheld.of(config)
        for name, given in config.rules.items():
            if isinstance(given, UserFunction):
                yield PythonRule(name, given, shows_values)
            else:
                yield SqlRule(name, parse_rule(name, str(given), sample), shows_values)

    def reason_to_skip(self) -> str | None:
        return super().reason_to_skip() if self.context.config.rules else NO_RULES

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Finding]:
        groups, records = evidence.get((), {}), self.whole.records.total
        for name, rule in self._rules.items():
            features, stated = self._features(rule), f"The rule {printable(name)}"
            mistakes = self._mistakes(name)
            for problem, mistake in mistakes.items():
                group = groups.get(key_of(name, problem).label, Group())
                yield self.finding(mistake, group, features, fix="Correct the rule.")
            if (broken := groups.get(key_of(name).label)) and not self._unknown(rule):
                stated += f", `{printable(rule.condition.text)}`," if isinstance(rule, SqlRule) else ""
                message = f"{stated} fails in {share(broken.hits, records)}, in {self.name(broken)}."
                yield self.finding(message, broken, features, fix=self._fix(rule, broken))

    def selectors_of(self, wanted: str) -> list[Selector]:
        """The selectors of one rule, or of all rules if given this check's code.

        Raises ShardwiseError if a rule is broken.
        """
        names = [wanted] if wanted in self._rules else list(self._rules)
        for mistake in (mistake for name in names for mistake in self._mistakes(name).values()):
            raise ShardwiseError(mistake)
        return [
            Labelled((self._rules[name],), frozenset([key_of(name)])) for name in names if key_of(name) in self.at_fault
        ]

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

    def _fix(self, rule: SqlRule | PythonRule, broken: Group) -> str:
        if 2 * broken.hits > self.whole.records.total:
            return "Most records break it, so check the rule first, and then the writer."
        if isinstance(rule, PythonRule):
            return "Fix the writer, or give `normalize` the same rule, and its name under `normalize.reject`."
        flags = ["--rule", f"{rule.name}={rule.condition.text}", "--reject", rule.name]
        return f"Fix the writer, or drop those records:\n{self.context.commands.rewrite('normalize', *flags)}"
