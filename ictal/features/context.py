"""The classifier's inputs beyond the ten features."""


def context_names(ten: tuple[str, ...]) -> tuple[str, ...]:
    return ten


class Context:
    def __init__(self, derivations: int) -> None:
        raise NotImplementedError
