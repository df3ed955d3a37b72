"""A side process for torch and Great Expectations.

On macOS torch needs it, as its OpenMP runtime and LightGBM's crash one process. Elsewhere a run starts it
because the two take seconds to import, which it can do while the run is busy with other things.
"""

import gc
import os
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar, cast

from daf_pipeline import libraries
from daf_pipeline.errors import DafError

Result = TypeVar("Result")
TORCH_NEEDS_OWN_PROCESS = sys.platform == "darwin"
QUIET_LIBRARIES = {
    # OpenMP threads that spin while they wait slow LightGBM and torch tenfold when the cores are shared.
    "OMP_WAIT_POLICY": "passive",
    "GOMP_SPINCOUNT": "2000",  # Some microseconds, which bridge the gaps within a tree.
    "OPENBLAS_NUM_THREADS": "1",  # Its threads spin too, and on matrices as narrow as ours cost five times the work.
    "GX_ANALYTICS_ENABLED": "false",
}


class _SideProcess:
    """Takes one call at a time, and ends when this process does, even by `kill -9`.

    The standard library's process pools would run the caller's script again, and joblib's starts two more processes.
    """

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as side; side.serve({theirs.fileno()})"],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | QUIET_LIBRARIES | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # Ctrl-C is for the caller.
            )
        self._calls = ThreadPoolExecutor(1)

    def submit(self, function: Callable[..., object], *arguments: Any) -> Future[Any]:
        return self._calls.submit(self._call, function, arguments)

    def _call(self, function: Callable[..., object], arguments: tuple[Any, ...]) -> Any:
        try:
            self._pipe.send((function, arguments))
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            raise DafError("A process of this run was killed, perhaps for lack of memory. Run again.") from None


_side_process: _SideProcess | None = None


def start_side_process() -> None:
    global _side_process
    if _side_process is None or _side_process.process.poll() is not None:
        _side_process = _SideProcess()


def preload(module: str) -> None:
    """Has the side process import a module ahead of its use, if there is one."""
    if _side_process:
        _side_process.submit(_import, module)


def begin(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """Starts a module-level function in the side process if there is one. Returns a call that waits for its result.

    Its warnings and errors appear in this process.
    """
    if not _side_process:
        return partial(function, *arguments)
    start_side_process()  # Anew, if it has been killed since the last run.
    future = _side_process.submit(function, *arguments)

    def wait() -> Result:
        result, error, issued = future.result()
        for warning in issued:
            warnings.warn_explicit(*warning)
        if error:
            raise error
        return cast(Result, result)

    return wait


def aside(function: Callable[..., Result], *arguments: Any) -> Result:
    return begin(function, *arguments)()


def with_torch(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls a function that imports torch. Its result must hold no torch object."""
    if TORCH_NEEDS_OWN_PROCESS:
        start_side_process()
    return aside(function, *arguments)


def serve(descriptor: int) -> None:
    """All that the side process does."""
    libraries.own_the_process()
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = pipe.recv()
            result = failure = None
            with warnings.catch_warnings(record=True) as issued:
                try:
                    result = function(*arguments)
                except Exception as error:
                    error.add_note(traceback.format_exc())
                    failure = error
            pipe.send((result, failure, [(str(it.message), it.category, it.filename, it.lineno) for it in issued]))
    os._exit(0)  # Unloading torch would take a while, and nothing is open.


def _import(module: str) -> None:
    gc.disable()
    libraries.load(module)
    gc.freeze()
    gc.enable()
