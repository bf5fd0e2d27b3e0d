"""The two ways a command fails. Every message gives the cause and the remedy."""

from collections.abc import Iterable
from itertools import islice


class NoiseError(Exception):
    exit_code: int


class InputError(NoiseError):
    """Bad input or usage."""

    exit_code = 2


class RunError(NoiseError):
    """The input was fine and the run itself failed."""

    exit_code = 3


def listing(items: Iterable[object], most: int = 12) -> str:
    """Names for a message: quoted, so that spaces show, and cut short with a count of the rest."""
    remaining = iter(items)
    shown = ", ".join(repr(str(item)[:80]) for item in islice(remaining, most))
    rest = sum(1 for _ in remaining)
    return f"{shown} and {rest:,} more" if rest else shown
