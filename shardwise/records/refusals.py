"""Losses of information that no rule allows."""

from dataclasses import dataclass, field

import yaml

from shardwise.config.rewriting import NormalizeSettings
from shardwise.errors import ShardwiseError
from shardwise.records.columns import FeatureId
from shardwise.wording import storable


@dataclass
class Refusals:
    """Why a rewrite may not go ahead, and the rules that would let it."""

    reasons: list[str] = field(default_factory=list)
    rules: dict[str, dict[str, dict[str, object]]] = field(default_factory=dict)

    @staticmethod
    def after(settings: NormalizeSettings) -> "Refusals":
        """Its rules start as the config's own, so that what it prints can take their place."""
        given = settings.model_dump(mode="json", exclude_unset=True, include={"rules", "list_rules"})
        return Refusals(rules={section: rules for section, rules in given.items() if rules})

    def add(self, feature: FeatureId, reason: str, rule: dict[str, object]) -> None:
        self.reasons.append(f"{feature}: {reason}")
        self.rules.setdefault("list_rules" if feature.is_list else "rules", {})[storable(feature.name)] = rule

    def check(
        self, problem: str = "This would lose information", way_out: str = "To allow it", outcome: str = "written"
    ) -> None:
        if self.reasons:
            config = yaml.safe_dump({"normalize": self.rules}, default_flow_style=None, allow_unicode=True, width=1000)
            lines = [f"{problem}, so nothing was {outcome}.", *(f"  {why}" for why in self.reasons[:20])]
            raise ShardwiseError(
                "\n".join([*lines, f"{way_out}, put this in a file and pass it with --config:", "", config.strip()])
            )
