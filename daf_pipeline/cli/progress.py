"""A run's progress: a bar in a terminal, a line per step in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn


@contextmanager
def step_progress(console: Console) -> Iterator[Callable[[str, int], None]]:
    columns = (
        SpinnerColumn(),
        "{task.description:<24}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    started: set[str] = set()
    clock = time.monotonic()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("starting", total=None)

        def show(step: str, step_count: int) -> None:
            if step not in started and not console.is_terminal:
                console.print(f"{time.monotonic() - clock:6.1f} s  {step}", highlight=False)
            started.add(step)
            progress.update(task, description=step, completed=len(started) - 1, total=step_count)

        yield show
