"""Users' names and paths as Python source, where they can be nothing but data."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

_NUMBERED = re.compile(r"(.*?)(\d+)((?:-of-\d+)?\D*)", re.DOTALL)


def string(text: str) -> str:
    literal = repr(text)
    return f'"{literal[1:-1]}"' if '"' not in text and "'" not in text else literal


def path_lines(names: Sequence[str]) -> Iterator[str]:
    """The items of a list of `ROOT + name`, with each run of numbered names as one comprehension."""

    def run_of(numbered: tuple[int, str]) -> object:
        place, name = numbered
        match = _NUMBERED.fullmatch(name) if name.isascii() else None
        return (match[1], len(match[2]), match[3], int(match[2]) - place) if match else place

    for _, members in groupby(enumerate(names), run_of):
        run = [name for _, name in members]
        if len(run) < 3 or (match := _NUMBERED.fullmatch(run[0])) is None:
            yield from (f"ROOT + {string(name)}," for name in run)
            continue
        before, after = (part.replace("{", "{{").replace("}", "}}") for part in (match[1], match[3]))
        first = int(match[2])
        numbers = f"{first}, {first + len(run)}" if first else len(run)
        yield f"*(ROOT + f{string(f'{before}{{i:0{len(match[2])}d}}{after}')} for i in range({numbers})),"
