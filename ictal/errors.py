"""The errors that a user can correct."""


class InputError(ValueError):
    """An input cannot be used. The message is one line: what, why, and the remedy. Commands exit with 1.

    Examples
    --------
    >>> try:
    ...     ictal.load_model("scalpp")
    ... except ictal.InputError as error:
    ...     print(error)
    scalpp: ...; give a model file or one of: bonn, paper, scalp
    """


class UsageError(InputError):
    """A command was called wrongly. It exits with 2."""
