"""Which features' values no output may hold. Every writer and every message asks this one value."""

from dataclasses import dataclass

from shardwise.config import Config


@dataclass(frozen=True)
class Withheld:
    """`Withheld()` hides nothing. A name stands for both the feature and the feature list of that name."""

    names: frozenset[str] = frozenset()
    is_everything: bool = False

    @staticmethod
    def of(config: Config) -> "Withheld":
        return Withheld(is_everything=not config.samples)

    def __bool__(self) -> bool:
        return self.is_everything or bool(self.names)

    def hides(self, *features: tuple[str, bool]) -> bool:
        """Whether something that quotes these features must be left out."""
        return self.is_everything or any(name in self.names for name, _ in features)
