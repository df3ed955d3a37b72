"""The error that users are meant to read."""


class DafError(Exception):
    """A problem the user can mend. The command line prints the message and no traceback."""


def is_disk_full(message: str) -> bool:
    """The system, DuckDB, Delta and SQLite each raise their own kind of error for it."""
    return any(words in message for words in ("No space left", "disk is full", "disk I/O error"))
