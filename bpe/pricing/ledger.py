"""Adding up requests.

At one rate, cost is linear in the counts. So requests that pay alike are summed as they come, and
each sum is priced once, with the same result as for each request in turn.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from genai_prices.data_units import unit_data
from genai_prices.types import ModelPrice, Usage

from bpe.pricing.money import plain
from bpe.pricing.providers import NoPriceError, UnpricedError
from bpe.pricing.tariff import Moment, Period, Rate, Service, Tariff

INPUT, OUTPUT = "input_tokens", "output_tokens"
CACHED, WRITTEN = "cache_read_tokens", "cache_write_tokens"  # both are parts of the input
WRITTEN_FOR_LONG = "cache_write_1h_tokens"  # a part of those written; at OpenAI, for 12 hours
SEARCHES, FILE_SEARCHES, REQUESTS = "web_searches", "storage_searches", "requests"
MILLION = 10**6
Counts = Mapping[str, Any]  # by genai-prices' names. A ratio can make the output a Decimal.

# genai-prices would charge nothing, or too little, for these if a model lacks their own price.
_NEED_A_PRICE = {
    OUTPUT: "the output",
    WRITTEN_FOR_LONG: "the long-lived cache writes",
    SEARCHES: "the web searches",
    FILE_SEARCHES: "the file searches",
}


@dataclass(frozen=True)
class Spread:
    """How the samples vary. `low` and `high` are the total if all were as short, or as long."""

    encoding: str
    samples: int
    mean_tokens: Decimal
    low_tokens: int  # the 10th percentile
    high_tokens: int  # the 90th
    max_tokens: int
    low: Decimal
    high: Decimal


@dataclass(frozen=True)
class Cost:
    """What one model's requests cost together, in US dollars."""

    model: str
    priced_as: str | None  # the provider and the entry in genai-prices
    requests: Decimal
    input_tokens: Decimal  # with the cached ones
    cached_tokens: Decimal
    output_tokens: Decimal
    input_cost: Decimal
    output_cost: Decimal
    total: Decimal  # with any fees for requests and searches
    rates: dict[Rate, Decimal]  # how many requests paid each
    notes: tuple[str, ...]
    spread: Spread | None = None
    not_counted: Mapping[str, int] = field(default_factory=dict)  # with any, the cost is higher


class _Account:
    """The sums of the requests that pay one rate."""

    def __init__(self, rate: Rate) -> None:
        self.rate = rate
        self.sums: defaultdict[str, Any] = defaultdict(int)
        self.unpriced = [n for n in _NEED_A_PRICE if unit_data[n]["price_key"] not in rate.prices]


class Ledger:
    """The requests to one model. Its size depends on the rates, not on the requests."""

    def __init__(self, tariff: Tariff) -> None:
        self.tariff = tariff
        self._accounts: dict[tuple[Period, int, Service], _Account] = {}

    def add(
        self, counts: Counts, times: int = 1, moment: Moment = None, service: Service = ()
    ) -> None:
        """Add a request. Counts that say `requests=0` are a further step of one."""
        input_tokens = counts.get(INPUT, 0)
        if (cached := counts.get(CACHED, 0) + counts.get(WRITTEN, 0)) > input_tokens:
            raise ValueError(
                f"cached tokens are part of the input, but {cached:,} are cached "
                f"and the input is {input_tokens:,}"
            )
        key = self.tariff.period(moment), self.tariff.tier(input_tokens), service
        account = self._accounts.get(key)
        if account is None:
            account = self._accounts[key] = _Account(self.tariff.rate(*key))
        for name in account.unpriced:
            if counts.get(name):
                cause = f"no price is known for {_NEED_A_PRICE[name]} of {self.tariff.name!r:.100}"
                raise NoPriceError(cause) if name == OUTPUT else UnpricedError(cause)
        sums = account.sums
        if REQUESTS not in counts:
            sums[REQUESTS] += times
        for name, count in counts.items():
            sums[name] += count * times

    def cost(self, multiplier: Decimal = Decimal(1), divisor: int = 1) -> Cost:
        """Price the requests, scaled by a fraction. Dividing last keeps the result exact."""
        totals: Counter[str] = Counter()
        requests: Counter[Rate] = Counter()
        notes: list[str] = []
        for account in self._accounts.values():
            rate, sums = account.rate, account.sums
            totals.update(sums)
            totals.update(self._charge(rate, sums))
            requests[rate] += sums[REQUESTS]
            if sums.get(CACHED) and "cache_read_mtok" not in rate.prices:
                notes.append("no price is known for cached tokens, so they pay the input price")
            notes += rate.notes

        def scaled(amount: Decimal | int) -> Decimal:
            return plain(amount * multiplier / divisor)

        return Cost(
            model=self.tariff.name,
            priced_as=self.tariff.listing.name if self.tariff.listing else None,
            requests=scaled(totals[REQUESTS]),
            input_tokens=scaled(totals[INPUT]),
            cached_tokens=scaled(totals[CACHED]),
            output_tokens=scaled(totals[OUTPUT]),
            input_cost=scaled(totals["input_price"]),
            output_cost=scaled(totals["output_price"]),
            total=scaled(totals["total_price"]),
            rates={rate: scaled(count) for rate, count in requests.items()},
            notes=tuple(dict.fromkeys(notes)),
        )

    def _charge(self, rate: Rate, sums: Counts) -> Counts:
        has_fee = "requests_kcount" in rate.prices
        if not has_fee and sums.keys() <= {INPUT, OUTPUT, CACHED, REQUESTS}:
            return _charge_plain_tokens(rate, sums)
        prices = dict(rate.prices)
        if has_fee:  # genai-prices takes any usage for a single request
            prices["requests_kcount"] *= sums[REQUESTS]
        # What an API does not report did not happen. Left unsaid, genai-prices would refuse.
        usage = Usage(**{unit: sums.get(unit, 0) for unit in unit_data if unit != REQUESTS})
        try:
            return ModelPrice(**prices).calc_price(usage)
        except ValueError as error:
            raise ValueError(f"{self.tariff.name} cannot be priced: {error}") from None


def _charge_plain_tokens(rate: Rate, sums: Counts) -> Counts:
    """The usual case, for which genai-prices' checks would take most of a call's time."""
    cached = sums.get(CACHED, 0)
    paid_in = (rate.input * (sums.get(INPUT, 0) - cached) + rate.cached * cached) / MILLION
    paid_out = (rate.output or Decimal()) * sums.get(OUTPUT, 0) / MILLION
    return {"input_price": paid_in, "output_price": paid_out, "total_price": paid_in + paid_out}
