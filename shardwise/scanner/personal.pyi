from shardwise.scanner.native import Table

class Marks:
    """Which strings of a finished table hold personal data; see personal.h."""

    def __init__(self, table: Table) -> None: ...
    @property
    def found(self) -> list[tuple[tuple[bytes, bool], str, str, bool, bytes]]:
        """A column's key, a kind, a form, whether the strings hold that or only look like it, and their rows as int32s.

        The kinds are e-mail, phone and card. The form is empty unless ids can take it by chance.
        """

    def capsule(self) -> object: ...
    def masked_table(self) -> Table:
        """A copy in which a stand-in replaces each string that holds personal data."""

def masked_strings(name: bytes, strings: list[bytes]) -> list[bytes]:
    """As a masked table would have them, if they were its column of that name."""

def redact(text: bytes) -> bytes:
    """With a stand-in for each address and number in it."""
