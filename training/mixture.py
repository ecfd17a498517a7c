"""Mix the counts of several sources, so that each has its share of the bytes.

A source that is too small for its share counts several times over. Nothing is sampled or left out.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from bpe.base.limits import check_limit
from bpe.engines.interface import PieceCounter
from bpe.training.pieces import new_counter
from bpe.training.plan import Plan, Weights
from bpe.training.summary import Source

Sources = Sequence[tuple[str, Callable[[], PieceCounter]]]  # each one's name, and how to count it
MOST_BYTES = 2**62  # counts are 64-bit, and rounding needs some room


class Mixture(NamedTuple):
    counter: PieceCounter
    # Counts are whole numbers, but a source may repeat 2.5 times. So this much stands for one.
    unit: int = 1
    sources: tuple[Source, ...] = ()


def count_mixture(plan: Plan, sources: Sources) -> Mixture:
    if plan.weights is None:
        [(_, count)] = sources
        return Mixture(count())
    names = [name for name, _ in sources]
    shares = _shares(plan.weights, names)
    counters, sizes = [], []
    for name, count in sources:
        counters.append(count())
        sizes.append(counters[-1].total_bytes())
        check_has_text(name, sizes[-1] > 0)
    factors = whole_factors(shares, sizes)
    total = sum(size * factor for size, factor in zip(sizes, factors, strict=True))
    check_limit("the number of bytes that the sources add up to", total, 2**63)

    mixed, unit, parts = new_counter(plan.pattern, plan.engine), min(factors), []
    for name, size, factor in zip(names, sizes, factors, strict=True):
        mixed.absorb(counters.pop(0), factor)
        parts.append(Source(name, size, size * factor / total, factor / unit))
    return Mixture(mixed, unit, tuple(parts))


def check_has_text(name: str, has_text: bool) -> None:
    if not has_text:
        raise ValueError(f"{name} has a weight, but no text")


def whole_factors(shares: list[Fraction], sizes: list[int]) -> list[int]:
    """Return what to multiply each size by to give it its share: exactly, if 64 bits allow.

    >>> whole_factors([Fraction(7, 10), Fraction(3, 10)], [1000, 200])
    [7, 15]
    """
    per_byte = [share / size for share, size in zip(shares, sizes, strict=True)]
    total = min(lcm(*(part.denominator for part in per_byte)), MOST_BYTES)
    return [max(round(part * total), 1) for part in per_byte]


def in_units(count: int, unit: int) -> int:
    return (count + unit // 2) // unit


def _shares(weights: Weights, names: list[str]) -> list[Fraction]:
    if isinstance(weights, Mapping):
        by_name = {str(name): weight for name, weight in weights.items()}
        if by_name.keys() != set(names):
            raise ValueError(
                f"the weights are for {list(by_name)!r:.200}, but the sources are {names!r:.200}"
            )
        weights = [by_name[name] for name in names]
    if isinstance(weights, str | Set) or not hasattr(weights, "__len__"):
        raise TypeError(f"weights must be a list of numbers, such as [70, 30], not {weights!r:.60}")
    if len(weights) != len(names) or not names:
        raise ValueError(
            f"there are {len(weights):,} weight(s) for {len(names):,} source(s); "
            "give one for each, in the same order"
        )
    exact = list(map(_as_fraction, weights, names))
    total = sum(exact)
    return [weight / total for weight in exact]


def _as_fraction(weight: float, name: str) -> Fraction:
    """Go by the digits, so that 0.7 and 0.3 mean just what 70 and 30 do."""
    is_number = hasattr(weight, "__float__") and not isinstance(weight, bool)
    if not (is_number and 0 < float(weight) < float("inf")):
        raise ValueError(f"the weight of {name} is {weight!r:.60}, not a finite number above 0")
    return Fraction(str(weight))
