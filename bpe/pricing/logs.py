"""What was spent, from a log of API responses or of bare usage records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from bpe.corpus.reading import Extent, json_lines
from bpe.limits import check_limit
from bpe.pricing.ledger import Cost, Ledger
from bpe.pricing.money import plain
from bpe.pricing.tariff import Moment, Service, Tariff, Terms, parse_time
from bpe.pricing.usage import TELLING_KEYS, UsageReader

MAX_MODELS = 10_000
_USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata")
_WRAPPER_KEYS = ("response", "body", "result", "message")  # of batch results and stream events
_MODEL_KEYS = ("model", "modelVersion", "model_version", "model_name", "modelId")
_TIME_KEYS = ("created", "created_at", "createTime", "create_time", "timestamp")
_UNBILLED_KINDS = ("chat.completion.chunk", "canceled", "expired")
_PRICED_SERVICES = ("flex", "priority", "fast", "ultrafast", "scale")
_FIRST_MILLISECONDS = 10**11  # as seconds this is the year 5138, and as milliseconds 1973

Record = dict[str, Any]


@dataclass(frozen=True)
class LogCost:
    costs: list[Cost]
    total: Decimal | None  # None if the costs are alternatives for the same records
    skipped: int  # errors, and stream chunks with no usage
    notes: tuple[str, ...]


def price_log(
    paths: Iterable[str | PathLike[str]],
    models: Sequence[str] = (),
    *,
    terms: Terms | None = None,
    charset: str = "utf-8-sig",
) -> LogCost:
    """Price JSON Lines files in which each line is one request, by its own model, size and time.

    `models` are for the records that name none. Several are priced side by side.
    """
    if isinstance(paths, str) or isinstance(models, str):
        raise TypeError("paths and models are lists, not single strings")
    log = _Log(list(dict.fromkeys(models)), terms or Terms())
    for path in paths:
        for place, record in json_lines(Extent(Path(path)), charset):
            try:
                log.add(record)
            except ValueError as error:
                raise ValueError(f"{place}: {error}") from None
    return log.cost()


class _Log:
    def __init__(self, models: list[str], terms: Terms) -> None:
        self._models: Sequence[str | None] = models or [None]
        self._terms = terms
        self._ledgers: dict[str | None, Ledger] = {m: Ledger(Tariff(m, terms)) for m in models}
        self._reader = lru_cache(maxsize=1024)(UsageReader)
        self._used: set[str | None] = set()
        self._skipped = 0

    def add(self, record: object) -> None:
        if not isinstance(record, dict):
            raise ValueError(f"a record must be a JSON object, not {record!r:.40}")
        response, usage = _unwrap(record)
        if usage is None:
            self._skipped += 1
            return
        moment, service = _moment(response), _service(response, usage)
        keys = tuple(usage)
        for model in self._models_of(response):
            ledger = self._ledgers.get(model) or self._open(model)
            ledger.add(self._reader(keys, ledger.tariff).read(usage), 1, moment, service)
            self._used.add(model)

    def _models_of(self, response: Record) -> Sequence[str | None]:
        model = _first(response, _MODEL_KEYS)
        if model is None:
            return self._models
        if not isinstance(model, str):
            raise ValueError(f"the model is {model!r:.40}, not a name")
        if len(self._models) > 1:
            raise ValueError(
                f"these are the counts of {model:.100}, and other models would count otherwise. "
                "Leave out -m, or compare models on sample prompts"
            )
        return (model,)

    def _open(self, model: str | None) -> Ledger:
        check_limit("the number of models in the log", len(self._ledgers) + 1, MAX_MODELS)
        self._ledgers[model] = Ledger(Tariff(model, self._terms))
        return self._ledgers[model]

    def cost(self) -> LogCost:
        costs = [ledger.cost() for model, ledger in self._ledgers.items() if model in self._used]
        if not costs:
            raise ValueError("the log has no record with usage")
        notes = [
            f"-m {model} was not used: each record names its own model"
            for model in self._ledgers
            if model not in self._used
        ]
        if self._skipped:
            notes.append(f"left out, as errors or stream chunks with no usage: {self._skipped:,}")
        total = plain(sum((cost.total for cost in costs), Decimal()))
        return LogCost(
            costs, total if len(self._models) == 1 else None, self._skipped, tuple(notes)
        )


def _first(record: Record, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if value := record.get(key):
            return value
    return None


def _unwrap(record: Record) -> tuple[Record, Record | None]:
    """Return the response with its wrappers' fields, and its usage: None if it is not billed."""
    if record.get("type") in ("message_start", "message_delta"):
        raise ValueError("this stream event has only part of the usage: log the final message")
    response = record
    while True:
        usage = _first(record, _USAGE_KEYS)
        if isinstance(usage, dict):
            return response, usage
        if not TELLING_KEYS.isdisjoint(record):
            return response, record
        if record.get("error") or _first(record, ("object", "type")) in _UNBILLED_KINDS:
            return response, None
        inner = _first(record, _WRAPPER_KEYS)
        if not isinstance(inner, dict):
            found = ", ".join(record) or "nothing"
            raise ValueError(
                f"the record has no usage object or token counts (found: {found:.200})"
            )
        response, record = response | inner, inner


def _moment(response: Record) -> Moment:
    moment = _first(response, _TIME_KEYS)
    if moment is None:
        return None
    if type(moment) in (int, float) and 0 < moment < 1000 * _FIRST_MILLISECONDS:
        return float(moment if moment < _FIRST_MILLISECONDS else moment / 1000)
    return parse_time(moment)


def _service(response: Record, usage: Record) -> Service:
    service: Service = ()
    tier = response.get("service_tier") or usage.get("service_tier")
    # OpenAI's batch results say "default", and only their wrapper tells them apart.
    if tier == "batch" or ("custom_id" in response and "status_code" in response):
        service = (("processing", "batch"),)
    elif tier in _PRICED_SERVICES:
        service = (("service_tier", tier),)
    return (*service, ("speed", "fast")) if usage.get("speed") == "fast" else service
