"""The error that users are meant to read."""

import re

# The system, DuckDB, Delta and SQLite each raise their own kind of error for it.
_DISK_IS_FULL = ("No space left", "disk is full", "disk I/O error")
_MEMORY_IS_FULL = "Out of Memory Error"
# Of an error in the Python code that feeds it, DuckDB keeps only the text.
_STREAM_INTERRUPTED = re.compile(r"Python exception: .*\n(KeyboardInterrupt|\S+ExecutionInterruptedError)", re.DOTALL)


class DafError(Exception):
    """A problem the user can mend. The command line prints the message and no traceback."""


def is_out_of_room(message: str) -> bool:
    return any(words in message for words in (*_DISK_IS_FULL, _MEMORY_IS_FULL))


def is_interruption(error: BaseException | None) -> bool:
    """Whether Ctrl-C or a signal caused it. DuckDB raises its own error in place of Python's, and others wrap that."""
    if error is None:
        return False
    is_duckdbs = isinstance(error, RuntimeError) and str(error) == "Query interrupted"
    is_duckdbs = is_duckdbs or bool(_STREAM_INTERRUPTED.search(str(error)))
    return is_duckdbs or not isinstance(error, Exception) or is_interruption(error.__cause__)


def is_mendable(error: Exception) -> bool:
    """Whether it is the user's to mend, and so needs no traceback."""
    return isinstance(error, DafError | OSError) or is_out_of_room(str(error))


def explanation(error: BaseException) -> str:
    """What to tell the operator, without a traceback."""
    if any(words in str(error) for words in _DISK_IS_FULL):
        return "The disk is full. The published tables are intact. Free some space and run again."
    if _MEMORY_IS_FULL in str(error):
        return "The memory ran out. The published tables are intact. Raise `memory_limit_gb` in daf.toml and run again."
    if isinstance(error, OSError | ImportError) and ("libgomp" in str(error) or "libomp" in str(error)):
        return "LightGBM needs OpenMP. Install it with `apt-get install libgomp1`, or on macOS `brew install libomp`."
    if is_interruption(error):
        return "The run was interrupted."
    return str(error) if isinstance(error, DafError | OSError) else f"The run failed. {type(error).__name__}: {error}"
