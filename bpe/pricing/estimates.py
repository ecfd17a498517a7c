"""Estimates before anything is sent: from numbers, and from sample prompts."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, islice

from bpe.base.threads import stream
from bpe.core import Encoding
from bpe.corpus.batches import TASK_CHARACTERS, TASK_TEXTS
from bpe.pricing.failures import Failures, OnFailure
from bpe.pricing.ledger import CACHED, INPUT, OUTPUT, Cost, Ledger, Spread
from bpe.pricing.money import Number, plain, whole
from bpe.pricing.tariff import Tariff, Terms
from bpe.pricing.traffic import Size, Traffic, check_one_tokenizer, monthly, tokenizer_of

LONGEST_REQUEST = 2**21  # tokens, for tiered models whose own window is not listed


def price_tokens(
    model: str | None,
    input_tokens: int,
    output_tokens: int = 0,
    cached_tokens: int = 0,
    *,
    requests: int | None = None,
    requests_per_day: Number | None = None,
    terms: Terms | None = None,
) -> Cost:
    """Price one request, many like it, or 30 days of them. The input includes the cached tokens.

    >>> price_tokens("gpt-4", 1_200, requests=1_000).total
    Decimal('36')
    """
    if requests_per_day is None:
        times = Decimal(whole("`requests`", 1 if requests is None else requests))
    elif requests is None:
        times = monthly(requests_per_day)
    else:
        raise ValueError("give `requests` or `requests_per_day`, not both")
    ledger = Ledger(Tariff(model, terms) if terms else _listed_tariff(model))
    counts = {
        INPUT: whole("`input_tokens`", input_tokens),
        OUTPUT: whole("`output_tokens`", output_tokens),
        CACHED: whole("`cached_tokens`", cached_tokens),
    }
    ledger.add(counts)
    cost = ledger.cost(times)
    [rate] = cost.rates
    if rate.above_tokens and (listing := ledger.tariff.listing):
        advice = "if this is a sum, give one request's tokens, and their number with `requests`"
        window = listing.model.context_window or 0
        if input_tokens > (window if window > rate.above_tokens else LONGEST_REQUEST):
            raise ValueError(
                f"{input_tokens:,} input tokens do not fit in one request to {model}, "
                f"whose price depends on each request's size; {advice}"
            )
        cost = replace(cost, notes=(*cost.notes, f"the higher tier applies; {advice}"))
    return cost


@lru_cache(maxsize=1024)
def _listed_tariff(model: str | None) -> Tariff:
    return Tariff(model, Terms())


def price_samples(
    models: Sequence[str],
    prompts: Iterable[str],
    requests_per_day: Number | None = None,
    *,
    output_tokens: int | None = None,
    output_ratio: Number | None = None,
    system_tokens: int = 0,
    cached_tokens: int = 0,
    terms: Terms | None = None,
    encoding: Encoding | None = None,
    engine: str | None = None,
    on_failure: OnFailure | None = None,
) -> list[Cost]:
    """Price 30 days of requests like these prompts, for each model, with its own tokenizer.

    With no `requests_per_day`, price each prompt once. Each answer has `output_tokens`, or
    `output_ratio` times its prompt's. Each request also sends `system_tokens`. With no model,
    `terms` gives the prices. `encoding` is one model's tokenizer, for when its name does not tell.
    With `on_failure`, a model that cannot be counted or priced is left out.
    """
    if isinstance(models, str) or isinstance(prompts, str):
        raise TypeError("models and prompts are lists of strings, not single strings")
    check_one_tokenizer(models, encoding)
    traffic = Traffic(requests_per_day, output_tokens, output_ratio, system_tokens, cached_tokens)
    failures, pairs = Failures(on_failure), []
    for model in models or (None,):
        with failures.of(model):
            pairs.append((Tariff(model, terms or Terms()), tokenizer_of(model, encoding, engine)))
    for tariff, _ in pairs:
        traffic.check(tariff)
    found = _count_lengths(prompts, [tokenizer for _, tokenizer in pairs]) if pairs else {}
    costs = []
    for tariff, tokenizer in pairs:
        lengths = found[tokenizer]
        sizes: Counter[Size] = Counter({(length, ()): n for length, n in lengths.items()})
        with failures.of(tariff.name):
            cost = traffic.cost(tariff, sizes, lengths.total())
            if requests_per_day is not None:
                cost = replace(cost, spread=_spread(traffic, tariff, tokenizer, lengths))
            costs.append(traffic.with_overlong(cost, tariff, tokenizer, sizes))
    failures.report(costs)
    return costs


def _spread(traffic: Traffic, tariff: Tariff, encoding: Encoding, lengths: Counter[int]) -> Spread:
    low, high = _percentile(lengths, 10), _percentile(lengths, 90)
    return Spread(
        encoding=encoding.name,
        samples=lengths.total(),
        mean_tokens=plain(Decimal(sum(n * k for n, k in lengths.items())) / lengths.total()),
        low_tokens=low,
        high_tokens=high,
        max_tokens=max(lengths),
        low=traffic.cost(tariff, Counter([(low, ())]), 1).total,
        high=traffic.cost(tariff, Counter([(high, ())]), 1).total,
    )


def _count_lengths(
    prompts: Iterable[str], encodings: Iterable[Encoding]
) -> dict[Encoding, Counter[int]]:
    """Return how many prompts have each length. There are few lengths, however many prompts."""
    found: dict[Encoding, Counter[int]] = {encoding: Counter() for encoding in encodings}

    def count(batch: list[str]) -> list[Counter[int]]:
        return [Counter(encoding.count_batch(batch, num_threads=1)) for encoding in found]

    for counted in stream(count, _batches(iter(prompts)), None):
        for lengths, more in zip(found.values(), counted, strict=True):
            lengths.update(more)
    if not all(found.values()):
        raise ValueError("there are no sample prompts")
    return found


def _batches(prompts: Iterator[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    while few := list(islice(prompts, 32)):  # a Python step per prompt would rival the counting
        batch += few
        size += sum(map(len, few))
        if size >= TASK_CHARACTERS or len(batch) >= TASK_TEXTS:
            yield batch
            batch, size = [], 0
    yield batch


def _percentile(lengths: Counter[int], percent: int) -> int:
    """Return the least length that this share of the samples do not exceed."""
    ordered = sorted(lengths)
    running = list(accumulate(100 * lengths[length] for length in ordered))
    return ordered[bisect_left(running, percent * lengths.total())]
