"""Threads that do tasks side by side, each task after those that it needs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")
# DuckDB and LightGBM use all cores themselves. A second thread fills the gaps in which they cannot.
THREADS = 2


@contextmanager
def side_by_side(
    tasks: Mapping[str, Callable[[], Result]], needs: Mapping[str, Collection[str]], interrupt: Callable[[], object]
) -> Iterator[Callable[[str], Result]]:
    """Gives a call that waits for a task's result. Ask in the order of `tasks`, where each needs only earlier ones.

    Tasks start only during that call, so a caller that is stopped leaves no more than the running ones.
    Leaving early calls `interrupt` until those have ended.
    """
    begun: dict[str, Future[Result]] = {}

    def result_of(wanted: str) -> Result:
        while True:
            ended = {name for name, it in begun.items() if it.done()}
            unmet = tasks.keys() - {name for name in ended if not begun[name].exception()}
            ready = [name for name in tasks if name not in begun and unmet.isdisjoint(needs[name])]
            for name in ready[: THREADS - len(begun) + len(ended)]:
                begun[name] = pool.submit(tasks[name])
            if wanted in ended:
                return begun[wanted].result()
            wait([it for name, it in begun.items() if name not in ended], return_when=FIRST_COMPLETED)

    with ThreadPoolExecutor(THREADS) as pool:
        try:
            yield result_of
        finally:
            while wait(begun.values(), timeout=0.05).not_done:
                interrupt()
