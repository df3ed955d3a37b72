"""Threads that do tasks side by side, each task after those that it needs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Condition
from typing import Generic, TypeVar

Result = TypeVar("Result")
# DuckDB and LightGBM use all cores themselves. A second thread fills the gaps in which they cannot.
THREADS = 2


@contextmanager
def side_by_side(
    tasks: Mapping[str, Callable[[], Result]], needs: Mapping[str, Collection[str]], interrupt: Callable[[], object]
) -> Iterator[Callable[[str], Result]]:
    """Gives a call that waits for a task's result. Ask in the order of `tasks`, where each needs only earlier ones.

    Leaving early starts no further task, and calls `interrupt` until the running ones have ended.
    """
    board = _Board(tasks, needs)
    with ThreadPoolExecutor(THREADS) as pool:
        threads = [pool.submit(board.work) for _ in range(THREADS)]
        try:
            yield lambda name: board.results[name].result()
        finally:
            board.close()
            while wait(threads, timeout=0.05).not_done:
                interrupt()


class _Board(Generic[Result]):
    def __init__(self, tasks: Mapping[str, Callable[[], Result]], needs: Mapping[str, Collection[str]]) -> None:
        self.results = {name: Future[Result]() for name in tasks}
        self._waiting = dict(tasks)
        self._needs = {name: tasks.keys() & needs[name] for name in tasks}
        self._done: set[str] = set()
        self._changed = Condition()

    def work(self) -> None:
        while taken := self._take():
            name, task = taken
            try:
                self.results[name].set_result(task())
            except BaseException as error:  # Whatever needs it never starts.
                self.results[name].set_exception(error)
                continue
            with self._changed:
                self._done.add(name)
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._waiting.clear()
            self._changed.notify_all()

    def _take(self) -> tuple[str, Callable[[], Result]] | None:
        """The first task that can start."""
        with self._changed:
            while self._waiting:
                for name in self._waiting:
                    if self._needs[name] <= self._done:
                        return name, self._waiting.pop(name)
                self._changed.wait()
        return None
