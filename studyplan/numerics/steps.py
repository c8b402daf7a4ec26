"""How a long loop says where it is, without knowing what its work is called."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Steps = Callable[[int, int], None]
"""Called with the parts done and the parts in all."""


def unheard(done: int, total: int) -> None:
    """Tell nobody."""


def told(parts: Iterable[T], progress: Steps) -> Iterator[T]:
    listed = list(parts)
    for done, part in enumerate(listed):
        progress(done, len(listed))
        yield part
