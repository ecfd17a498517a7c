"""Which rate a request pays. That depends on its model, size, time and service tier."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import IntEnum, auto

from genai_prices.types import (
    ConditionalPrice,
    ModelPrice,
    PriceVariant,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
)

from bpe.catalog.model_names import without_date
from bpe.pricing import corrections
from bpe.pricing.listed import ListedPrices, Prices
from bpe.pricing.money import Number, exact, plain
from bpe.pricing.providers import Listing, NoPriceError, find_listing

DAY = 86_400  # seconds
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNNAMED = "your prices"
_OWN_PRICES = {
    "input_mtok": "input_price",
    "output_mtok": "output_price",
    "cache_read_mtok": "cached_price",
}

Service = tuple[tuple[str, str], ...]  # genai-prices' price context, such as service_tier=flex
Moment = float | datetime | date | None  # a float is Unix time


class Day(IntEnum):
    """What a model with peak hours makes of a day."""

    WORKING = auto()
    OFF = auto()
    MAYBE_A_HOLIDAY = auto()


# Which span of dates, which span of hours if that is known, and what kind of day.
Period = tuple[int, int | None, Day]


@dataclass(frozen=True)
class Terms:
    """What to assume. Prices are US dollars per million tokens, and replace the listed ones.

    `at` is a time (UTC unless it has a zone), or a day, which pays that day's dearest hour.
    `prices` gives single models their own: input, and if wanted output and cached.
    """

    input_price: Number | None = None
    output_price: Number | None = None
    cached_price: Number | None = None
    at: datetime | date | None = None
    provider: str | None = None
    prices: Mapping[str, Sequence[Number]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for model, prices in self.prices.items():
            if isinstance(prices, str) or not 1 <= len(prices) <= len(_OWN_PRICES):
                raise ValueError(f"`prices` of {model} are input, output and cached, in that order")
        for each in (None, *self.prices):
            self.own_prices(each)

    def own_prices(self, model: str | None) -> Prices:
        found = {
            key: exact(f"`{name}`", price)
            for key, name in _OWN_PRICES.items()
            if (price := getattr(self, name)) is not None
        }
        if name := self.name_in_prices(model):
            for key, price in zip(_OWN_PRICES, self.prices[name], strict=False):
                found[key] = exact(f"a price of {name}", price)
        return found

    def name_in_prices(self, model: str | None) -> str | None:
        """A dated snapshot, as logs name it, takes its model's prices unless it has its own."""
        names = {name.lower(): name for name in self.prices}
        model = (model or "").lower()
        return names.get(model) or names.get(without_date(model))


@dataclass(frozen=True)
class Rate:
    """US dollars per million tokens, and why they apply."""

    input: Decimal
    cached: Decimal
    output: Decimal | None
    conditions: tuple[str, ...]
    above_tokens: int  # where its tier starts
    prices: Prices = field(compare=False, repr=False)  # all of them
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)


def parse_time(text: object) -> datetime | date:
    """Read an ISO 8601 time, or a day."""
    if isinstance(text, str) and not text.isdigit():  # Unix time could pass for a compact date
        with suppress(ValueError):
            return (date if len(text) <= len("2027-01-04") else datetime).fromisoformat(text)
    raise ValueError(f"the time {text!r:.40} is not like 2027-01-04 or 2027-01-04T10:00+09:00")


def _seconds_of(moment: datetime) -> float:
    """Unix time. A time with no zone is UTC, so that the machine's own zone has no say."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds()


def _seconds_at(day: date, clock: time = time()) -> int:
    return int(_seconds_of(datetime.combine(day, clock)))


def _time_at(seconds: float) -> datetime:
    return EPOCH + timedelta(seconds=seconds)


class Tariff:
    """All the rates of one model. Requests with the same period, tier and service pay alike."""

    def __init__(self, model: str | None, terms: Terms) -> None:
        self.name = UNNAMED if model is None else model
        self.terms = terms
        self._own = terms.own_prices(model)
        self._rates: dict[tuple[Period, int, Service], Rate] = {}
        self.listing = self._find_listing(model)
        listed = self.listing.model.prices if self.listing else []
        variants = (self.listing and self.listing.model.price_variants) or []
        if isinstance(listed, ModelPrice):
            listed = [ConditionalPrice(prices=listed)]
        entries: list[ConditionalPrice | PriceVariant] = [*listed, *variants]
        tables = [entry.prices for entry in entries]
        days, hours = {0}, {0}
        for entry in entries:
            if isinstance(rule := entry.constraint, StartDateConstraint):
                days.add(_seconds_at(rule.start_date))
            elif isinstance(rule, TimeOfDateConstraint):
                clocks = (rule.start_time, rule.end_time)
                hours.update(_seconds_at(EPOCH, clock) % DAY for clock in clocks)
        # Nothing changes between one of these edges and the next.
        self._days, self._hours = sorted(days), sorted(hours)
        self._starts = [day + self._delay(_time_at(day).date()) for day in self._days]
        self._peak_hours_since = self.listing and corrections.PEAK_HOURS_SINCE.get(
            self.listing.name
        )
        self._tiers = sorted(
            {
                tier.start
                for table in tables
                for price in vars(table).values()
                if isinstance(price, TieredPrices)
                for tier in price.tiers
            }
        )
        self.has_output = "output_mtok" in self._own or any(t.output_mtok for t in tables)

    def _find_listing(self, model: str | None) -> Listing | None:
        try:
            if model is None:
                raise NoPriceError("name a model with `model`, such as gpt-4o")
            return find_listing(model, self.terms.provider)
        except NoPriceError:
            if "input_mtok" not in self._own:
                raise
            return None

    def _delay(self, day: date) -> float:
        if self.listing and self.listing.provider.id == "deepseek":
            return corrections.DEEPSEEK_DELAYS.get(day, timedelta()).total_seconds()
        return 0

    def tier(self, input_tokens: int) -> int:
        return bisect_left(self._tiers, input_tokens)

    def period(self, moment: Moment) -> Period:
        """With no time, the newest prices apply. The clock is never asked."""
        moment = self.terms.at or moment
        if moment is None:
            return len(self._days) - 1, None, Day.WORKING
        if isinstance(moment, datetime):
            moment = _seconds_of(moment)
        elif isinstance(moment, date):
            midnight = _seconds_at(moment)
            return bisect_right(self._days, midnight, 1) - 1, None, self._kind_of_day(midnight)
        day, hour = bisect_right(self._starts, moment, 1), bisect_right(self._hours, moment % DAY)
        return day - 1, hour - 1, self._kind_of_day(moment)

    def _kind_of_day(self, seconds: float) -> Day:
        if not self._peak_hours_since:
            return Day.WORKING
        ordinal = EPOCH.toordinal() + int(seconds // DAY)
        day = date.fromordinal(min(max(ordinal, 1), date.max.toordinal()))
        if corrections.is_day_off(day):
            return Day.OFF
        return Day.MAYBE_A_HOLIDAY if day.year > corrections.LAST_YEAR_OF_HOLIDAYS else Day.WORKING

    def rate(self, period: Period, tier: int, service: Service = ()) -> Rate:
        if (key := (period, tier, service)) not in self._rates:
            self._rates[key] = self._find_rate(*key)
        return self._rates[key]

    def _find_rate(self, period: Period, tier: int, service: Service) -> Rate:
        day, hour, kind = period
        by_hour = [self._prices(day, each, tier, service) for each in range(len(self._hours))]
        dearest = max(by_hour, key=lambda prices: sum(prices.values()))
        if kind is Day.OFF:
            hour = 0  # midnight is off-peak
        prices = dearest if hour is None else by_hour[hour]
        if "input_mtok" not in prices:
            raise NoPriceError(f"no price per token is known for {self.name!r:.100}")
        shown_hour = by_hour.index(prices)
        conditions, notes = self._dates(day, shown_hour, tier, service), []
        if any(other != prices for other in by_hour):
            hours = "any hour" if hour is None else self._hours_of(prices, by_hour)
            hours = "weekends and holidays" if kind is Day.OFF else hours
            conditions.append(f"{'full' if prices == dearest else 'off-peak'} rate, {hours}")
            if prices == dearest and kind is Day.MAYBE_A_HOLIDAY:
                notes.append(
                    f"China's holidays after {corrections.LAST_YEAR_OF_HOLIDAYS} are not known. "
                    "On those days the off-peak rate applies"
                )
        above = 0 if prices == self._prices(day, shown_hour, 0, service) else self._tiers[tier - 1]
        if above:
            conditions.append(f"requests above {above:,} input tokens")
        if service:
            conditions.append(" ".join(value for _, value in service))
        if self._own:
            conditions.append("your prices")
        cached = prices.get("cache_read_mtok", prices["input_mtok"])
        output = prices.get("output_mtok")
        return Rate(
            prices["input_mtok"], cached, output, tuple(conditions), above, prices, tuple(notes)
        )

    def _prices(self, day: int, hour: int, tier: int, service: Service) -> Prices:
        if not self.listing:
            return self._own
        midnight, moment = (_time_at(self._days[day] + self._hours[each]) for each in (0, hour))
        floor = self._tiers[tier - 1] if tier else -1
        listed = ListedPrices(self.listing, floor)
        if self._peak_hours_since:
            prices = listed.at(midnight)
            is_peak = listed.at(moment) != prices
            if is_peak and midnight.date() >= self._peak_hours_since:
                prices = {key: plain(p * corrections.PEAK_FACTOR) for key, p in prices.items()}
        else:
            prices = listed.at(moment)
        for name, value in service:
            if (changed := listed.with_service(prices, moment, name, value)) is not None:
                prices = changed
            elif not self._own.keys() >= prices.keys() & {"input_mtok", "output_mtok"}:
                raise NoPriceError(
                    f"no price is known for {self.name!r:.100} with {name} {value!r:.40}"
                )
        return listed.with_long_cache(prices) | self._own

    def _dates(self, day: int, hour: int, tier: int, service: Service) -> list[str]:
        """Say when these prices start and end, if the model has had others."""
        history = [self._prices(each, hour, tier, service) for each in range(len(self._days))]
        changes = [n for n in range(1, len(history)) if history[n] != history[n - 1]]
        edges = {
            "from": [n for n in changes if n <= day][-1:],
            "before": [n for n in changes if n > day][:1],
        }
        return [
            f"{word} {_time_at(self._days[n]):%Y-%m-%d}"
            for word, found in edges.items()
            for n in found
        ]

    def _hours_of(self, prices: Prices, by_hour: list[Prices]) -> str:
        clocks = [f"{edge // 3600:02}:{edge // 60 % 60:02}" for edge in [*self._hours, DAY]]
        spans = [
            f"{clocks[n]}-{clocks[n + 1]}" for n, other in enumerate(by_hour) if other == prices
        ]
        return f"{' '.join(spans)} UTC"
