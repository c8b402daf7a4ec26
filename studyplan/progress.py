"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of the work, the parts done and the parts in all (0 when unknown)."""


def silent(work: str, done: int, total: int) -> None:
    """Show no progress."""
