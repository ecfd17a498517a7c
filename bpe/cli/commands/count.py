import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from bpe.cli import CHECK_FAILED
from bpe.cli.options import (
    Choice,
    Inputs,
    encoding_options,
    inputs_or_bytes_options,
    json_option,
    special_option,
)
from bpe.cli.printing import note, print_json, visible
from bpe.counting import count_sources
from bpe.model import PrivateTokenizerError
from bpe.windows import Limits, limits_of

if TYPE_CHECKING:
    from bpe.cli.request_counts import Counted, Method

MOST_FAILURES_SHOWN = 10


class Row(NamedTuple):
    name: str
    tokens: int
    share: float | None  # of the input limit; among requests, the largest one's


class Report:  # not a dataclass, whose import every short count would wait for
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows = list(rows)
        self.share: float | None = None
        self.details: dict[str, object] = {}  # for --json
        self.notes: list[str] = []
        self.window_note: str | None = None
        self.failures: list[str] = []  # of --limit


@click.command()
@inputs_or_bytes_options
@encoding_options
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help="Exit with 1 if the total, or with --chat or --api any request, is above N.",
)
@click.option("--chat", is_flag=True, help="Count requests to chat models, given as JSON.")
@click.option("--api", is_flag=True, help="Send the text to the model's provider to be counted.")
@special_option
@json_option
def command(
    inputs: Inputs,
    choice: Choice,
    limit: int | None,
    chat: bool,
    api: bool,
    special: bool,
    as_json: bool,
) -> int:
    """Count tokens, for each file and in total. With -m, show the share of the model's input limit.

    \b
      bpe count -t "お誕生日おめでとう"
      bpe count -m gpt-4o README.md docs/
      git diff | bpe count --limit 8000
      bpe count --chat --limit 8000 batch.jsonl
      bpe count --chat --api -m claude-sonnet-4-5 request.json
    """
    if (chat or api) and inputs.reading.of_bytes:
        raise ValueError("--chat and --api take text, so they do not go with --format bytes")
    try:
        if chat or api:
            from bpe.cli.request_counts import count_requests

            sources = count_requests(inputs, choice, chat=chat, api=api, special=special)
            report = _report_requests(sources, limit)
        else:
            report = _report_texts(inputs, choice, special, limit)
    except PrivateTokenizerError as error:
        raise ValueError(f"{error} With --api, this command asks it.") from None
    total = sum(row.tokens for row in report.rows)

    if as_json:
        result: dict[str, object] = {"encoding": None, "tokens": total}
        result["files"] = [{"name": row.name, "tokens": row.tokens} for row in report.rows]
        result["left_out"] = [{"name": path, "reason": why} for path, why in inputs.skipped]
        result |= report.details
        if limit is not None:
            result |= {"limit": limit, "over_limit": bool(report.failures)}
        print_json(result)
    elif len(report.rows) == 1 and not any(map(os.path.isdir, inputs.paths)):
        print(total)
    else:
        print("\n".join(_table([*report.rows, Row("total", total, report.share)])))
    sys.stdout.flush()

    window_notes = [report.window_note] if report.window_note and not as_json else []
    for line in report.notes + window_notes + report.failures[:MOST_FAILURES_SHOWN]:
        note(line)
    if (more := len(report.failures) - MOST_FAILURES_SHOWN) > 0:
        note(f"and {more:,} more requests")
    return CHECK_FAILED if report.failures else 0


def _report_texts(inputs: Inputs, choice: Choice, special: bool, limit: int | None) -> Report:
    """Texts may go into one prompt together, so limits apply to their total."""
    encoding = choice.encoding
    counts = count_sources(
        encoding, inputs.sources(), special=special, of_bytes=inputs.reading.of_bytes
    )
    total = sum(count.tokens for count in counts)
    model = choice.models[0] if choice.models else None
    limits = limits_of(model, encoding) if model else Limits(None, None)
    room = limits.input_limit
    report = Report([Row(name, tokens, room and tokens / room) for name, tokens in counts])
    report.details["encoding"] = encoding.name
    if model:
        _add_window(report, model, limits, total)
    if limit is not None and total > limit:
        report.failures.append(f"{total:,} tokens are above the limit of {limit:,}")
    return report


def _report_requests(
    sources: Iterable[tuple[str, Iterable["Counted"]]], limit: int | None
) -> Report:
    """Each request is sent alone, so limits apply to each."""
    report = Report()
    not_counted: Counter[str] = Counter()
    methods: Counter[Method] = Counter()
    fullest = None
    for name, counts in sources:
        tokens, share = 0, 0.0
        for each in counts:
            tokens, share = tokens + each.tokens, max(share, each.share)
            not_counted.update(each.not_counted)
            methods[each.method] += 1
            if fullest is None or (each.share, each.tokens) > (fullest.share, fullest.tokens):
                fullest = each
            if limit is not None and (failure := _failure(each, limit)):
                report.failures.append(f"{each.place}: {failure}")
        report.rows.append(Row(name, tokens, share or None))

    encodings = dict.fromkeys(method.encoding for method in methods if method.encoding)
    report.details["encoding"] = ", ".join(encodings) or None
    report.details["estimate"] = any(method.is_estimate for method in methods)
    report.details |= {"not_counted": not_counted, "requests": methods.total()}
    report.notes += dict.fromkeys(method.remark for method in methods)
    if not_counted:
        names = (f"{name} ({number:,})" for name, number in not_counted.items())
        report.notes.append(f"Not counted: {', '.join(names)}")
    if fullest:
        report.details["largest"] = {"place": fullest.place, "tokens": fullest.tokens}
        method = fullest.method
        if method.model or method.limits.input_limit:
            _add_window(report, method.model or str(method.encoding), method.limits, fullest.tokens)
        if methods.total() > 1:
            largest = f"Of {methods.total():,} requests, the largest has {fullest.tokens:,} tokens"
            report.window_note = f"{largest} ({fullest.place}). {report.window_note or ''}".strip()
    return report


def _failure(request: "Counted", limit: int) -> str | None:
    if request.tokens > limit:
        return f"{request.tokens:,} tokens are above the limit of {limit:,}"
    if request.is_whole:
        return None
    cause = f"{', '.join(request.not_counted)} could not be counted"
    if request.method.is_stand_in:
        cause = f"it was not counted with the tokenizer of {request.method.model}"
    return f"it may be above the limit of {limit:,}, since {cause}"


def _add_window(report: Report, model: str, limits: Limits, tokens: int) -> None:
    window, room = limits
    report.share = room and tokens / room
    report.details |= {"model": model, **limits._asdict(), "share": report.share}
    what = "context window" if room == window else "input limit"
    if room:
        report.window_note = f"{_percent(tokens / room)} of the {what} of {model} ({room:,} tokens)"
    else:
        report.window_note = f"The {what} of {model} is not known."


def _table(rows: list[Row]) -> Iterator[str]:
    """Lay the rows out as `wc` does. For thousands of files, rich takes longer than counting."""
    width = max(len(f"{rows[-1].tokens:,}"), len("tokens"))
    has_shares = rows[-1].share is not None
    yield f"{'tokens':>{width}}  {'  window  ' if has_shares else ''}file"
    for name, tokens, share in rows:
        shown = f"{'' if share is None else _percent(share):>8}  " if has_shares else ""
        yield f"{tokens:{width},}  {shown}{visible(name)}"


def _percent(share: float) -> str:
    """Rounding never makes a text look empty, or makes one that is too long look as if it fits."""
    shown = f"{share:.1%}"
    if shown == "0.0%" and share:
        return "<0.1%"
    return ">100%" if shown == "100.0%" and share > 1 else shown
