"""The errors that a user can mend."""


class InputError(ValueError):
    """An input cannot be used. The message is one line: what, why, and the remedy. Commands exit with 1."""


class UsageError(InputError):
    """A command was called wrongly. It exits with 2."""
