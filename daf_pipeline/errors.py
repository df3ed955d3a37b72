"""The error that users are meant to read."""


class DafError(Exception):
    """A problem the user can mend. The command line prints the message and no traceback."""
