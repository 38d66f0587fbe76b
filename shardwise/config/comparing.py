"""The config's keys for comparing nights, splits and records. docs/comparing.md and leaks.md describe them."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from shardwise.config.section import OneOrMore, Section


def _can_fire(threshold: float) -> float:
    if not threshold < 1:
        raise ValueError(f"a threshold of {threshold:g} can never fire, since distances are at most 1")
    return threshold


Threshold = Annotated[float, Field(ge=0), AfterValidator(_can_fire)]


class FeatureThresholds(Section):
    """`values` is a Jensen-Shannon divergence for numbers, and an L-infinity distance for categories."""

    values: Threshold | None = None
    missing: Threshold | None = None
    lengths: Threshold | None = None


class DriftSettings(Section):
    """For both drift and split-skew. A distance must exceed both its threshold and the sampling noise."""

    numbers: Threshold = 0.02
    categories: Threshold = 0.1
    missing: Threshold = 0.05
    lengths: Threshold = 0.02
    volume: PositiveFloat = 0.25
    features: dict[str, FeatureThresholds] = Field(default_factory=dict)


class DuplicateSettings(Section):
    """`keys` also decides what `--dedupe` counts as a duplicate. `near` implies `enabled`."""

    enabled: bool = False
    near: bool = False
    keys: OneOrMore[str] = ()

    @model_validator(mode="after")
    def _near_compares_all(self) -> Self:
        if self.near:
            object.__setattr__(self, "enabled", True)
        return self
