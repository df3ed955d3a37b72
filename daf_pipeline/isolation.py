"""Keeps torch and LightGBM apart on macOS, where their two OpenMP runtimes crash one process."""

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")
NEEDS_OWN_PROCESS = sys.platform == "darwin"


def with_torch(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls a module-level function that imports torch. Its result must hold no torch object."""
    if not NEEDS_OWN_PROCESS:
        return function(*arguments)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as child:
        return child.submit(function, *arguments).result()
