"""Set each thing up once in a run, however many threads ask for it."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Any, TypeVar

from endiff.errors import EndiffError

T = TypeVar("T")


class Once:
    """Remembers results by key. It remembers errors too: a dead mirror is not asked again for every cell."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}
        self._errors: dict[Hashable, EndiffError] = {}

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._errors:
                raise copy(self._errors[key])
            if key not in self._results:
                try:
                    self._results[key] = make()
                except EndiffError as error:
                    self._errors[key] = error
                    raise
            result: T = self._results[key]
            return result

    def forget(self) -> None:
        """Call it between runs, while no thread is asking."""
        self._results.clear()
        self._errors.clear()


def in_parallel(tasks: Sequence[Callable[[], T]], workers: int = 4) -> list[T]:
    """The results, in order. On Ctrl-C it does not wait: closing the launcher is what ends the threads."""
    if len(tasks) == 1:
        return [tasks[0]()]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(lambda task: task(), tasks))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
