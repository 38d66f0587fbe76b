"""Which shards' state may not be stored, because personal data could be read from it."""

from collections.abc import Iterator

from shardwise.personal import CODE
from shardwise.state.dataset import DatasetProfile
from shardwise.state.profile import Profile

_LONGEST_GUESSABLE = 64  # Bytes. The rest of a longer text keeps anyone from trying every number in it.


def gives_away_personal_data(profile: Profile) -> bool:
    """State has the features' names, and hashes of records, which trying all phone or card numbers can reverse."""
    numbers = (
        key for key in profile.rules if key.code == CODE and key.label[:2] in (("held", "phone"), ("held", "card"))
    )
    for feature in {key.features[0] for key in numbers}:
        if all(seen.high[0] <= _LONGEST_GUESSABLE for seen in profile.feature(feature).contents.values()):
            return True
    return any(feature.is_personal for feature in profile.features)


def notes_on_unstored(dataset: DatasetProfile) -> Iterator[str]:
    if any(map(gives_away_personal_data, dataset.splits.values())):
        yield (
            "--state does not store shards that hold phone or card numbers, or personal data in a feature's name, so"
            " they are read every time. Their hashes could give the values away."
        )
