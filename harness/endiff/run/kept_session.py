"""Keep a session open from one check to the next, so that its tools stay warm."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from endiff.config.project import Config
from endiff.places import cache_dir
from endiff.run.session import Session, Tuning, open_session


@dataclass(frozen=True)
class _Kept:
    session: Session
    opened_with: tuple[Config, Tuning, Path]
    inputs: frozenset[Path]
    stack: ExitStack
    owner: int  # the id of the process

    def serves(self, config: Config, tuning: Tuning, inputs: frozenset[Path]) -> bool:
        """A container sees only the folders that it was given, and only the image that it was made from."""
        if self.opened_with != (config, tuning, cache_dir()):
            return False
        return config.runtime != "docker" or (inputs <= self.inputs and not config.images)


class KeptSession:
    """Safe to use from any thread: a check that finds the session in use opens another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: _Kept | None = None

    def close(self) -> None:
        self._hold(None)

    @contextmanager
    def session(self, config: Config, tuning: Tuning, inputs: Iterable[Path]) -> Iterator[Session]:
        """As `open_session`."""
        kept, folders = self._exchange(None), frozenset(inputs)
        if kept and kept.serves(config, tuning, folders):
            kept.session.refresh()
        else:
            if kept:
                kept.stack.close()
            stack = ExitStack()
            session = stack.enter_context(open_session(config, tuning, folders))
            kept = _Kept(session, (config, tuning, cache_dir()), folders, stack, os.getpid())
        try:
            yield kept.session
        except BaseException:
            kept.stack.close()  # steps may still be running
            raise
        self._hold(kept)

    def _hold(self, kept: _Kept | None) -> None:
        if displaced := self._exchange(kept):
            displaced.stack.close()

    def _exchange(self, kept: _Kept | None) -> _Kept | None:
        """After a fork, the session that was kept is still the parent's."""
        with self._lock:
            old, self._kept = self._kept, kept
        return old if old and old.owner == os.getpid() else None
