"""Find the compiled engine."""


def is_built() -> bool:
    return False
