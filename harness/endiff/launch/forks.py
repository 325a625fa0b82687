"""Share work among copies of this process, since one Python process keeps only one core busy."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TypeVar, cast

from endiff.errors import EndiffError

T = TypeVar("T")
OpenWorker = Callable[[int], AbstractContextManager[Callable[[int], T]]]  # given its number; it then does tasks


def run_in_forks(open_worker: OpenWorker[T], workers: int, tasks: int) -> Generator[tuple[int, T], None, None]:
    """Each task's number and result, as they end. Close the iterator to kill the workers, and with them their tools.

    No other thread may be at work, for a copy would inherit its locks.
    """
    context, waiting = multiprocessing.get_context("fork"), iter(range(tasks))
    sys.stdout.flush()
    sys.stderr.flush()
    with ExitStack() as stack:
        busy: dict[Connection, int] = {}
        processes = []

        def give_task(line: Connection) -> None:
            task = next(waiting, None)
            line.send(task)
            if task is not None:
                busy[line] = task

        for number in range(workers):
            ours, theirs = context.Pipe()
            processes.append(context.Process(target=_serve, args=(open_worker, number, theirs)))
            with theirs:
                processes[-1].start()
            stack.callback(_kill, processes[-1])
            give_task(stack.enter_context(ours))
        while busy:
            for line in cast(list[Connection], wait(list(busy))):
                task, result = busy.pop(line), _receive(line)
                give_task(line)
                yield task, cast(T, result)
        for process in processes:
            process.join()


def _receive(line: Connection) -> object:
    try:
        result = line.recv()
    except (EOFError, ConnectionError):
        raise EndiffError("one of endiff's processes was killed", "If memory ran out, lower --jobs.") from None
    if isinstance(result, Exception):
        raise result
    return result


def _kill(process: BaseProcess) -> None:
    process.kill()
    process.join()


def _serve(open_worker: OpenWorker[T], number: int, line: Connection) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with ExitStack() as stack:
        try:
            work = stack.enter_context(open_worker(number))
            for task in iter(line.recv, None):
                line.send(work(task))
        except Exception as error:
            error.add_note(traceback.format_exc())
            line.send(error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
