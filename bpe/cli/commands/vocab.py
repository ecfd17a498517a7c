from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import click

import bpe
from bpe import lookup
from bpe.cli.options import (
    Choice,
    Inputs,
    encoding_options,
    inputs_or_bytes_options,
    json_option,
    refuse,
    special_option,
)
from bpe.cli.printing import note, print_json, print_table, visible
from bpe.cli.token_lists import KINDS, print_audit, print_entries
from bpe.core import Encoding
from bpe.corpus.documents import Reading
from bpe.lookup import Entry
from bpe.resolve import load_encoding

SHOWN_NAMES = 20


@click.command()
@inputs_or_bytes_options
@encoding_options
@click.option("--id", "ids", type=int, multiple=True, help="Look a token up by its id.")
@click.option("--base64", "codes", multiple=True, help="Look a token up as rank files spell it.")
@click.option("--search", metavar="TEXT", help="List the tokens that contain TEXT.")
@click.option("--longest", type=click.IntRange(1), metavar="N", help="List the N longest tokens.")
@click.option("--scripts", is_flag=True, help="Count the tokens of each script.")
@click.option("--list", "listed", type=click.Choice(KINDS), help="With FILES: all of one kind.")
@click.option("--rare", type=click.IntRange(1), metavar="N", help="With FILES: at most N uses [5].")
@special_option
@click.option("--map-from", metavar="OLD", help="For each id, print the ids of OLD that spell it.")
@json_option
def command(
    inputs: Inputs,
    choice: Choice,
    ids: tuple[int, ...],
    codes: tuple[str, ...],
    search: str | None,
    longest: int | None,
    scripts: bool,
    listed: str | None,
    rare: int | None,
    special: bool,
    map_from: str | None,
    as_json: bool,
) -> None:
    """Look inside a vocabulary. With no question, show its size, settings and special tokens.

    -t looks a token up by its text. FILES (- for standard input) are a corpus: find the tokens that
    it never uses, hardly uses, or needs only as steps to longer ones.

    \b
      bpe vocab -e cl100k_base --id 52414 --base64 44Oz44OI -t " hello"
      bpe vocab --search 東京
      bpe vocab --longest 10
      bpe vocab -m gpt-4o --scripts
      bpe vocab -e mine.tiktoken corpus/ --list one-document
      bpe vocab -e extended.tiktoken --map-from cl100k_base > map.json
    """
    looks_up = bool(ids or inputs.texts or codes)
    lists = search is not None or longest is not None
    audits = bool(inputs.paths or listed or rare or inputs.reading != Reading())
    if looks_up + lists + scripts + audits + (map_from is not None) > 1:
        raise ValueError(
            "ask one thing at a time: a look-up, --search and --longest, --scripts, a corpus, "
            "or --map-from"
        )
    if not audits:
        refuse("--special", "goes with FILES")
    if listed not in (None, "rare"):
        refuse("--rare", f"does not go with --list {listed}")
    encoding = choice.encoding
    if looks_up:
        print_entries(list(_look_up(encoding, ids, inputs.texts, codes)), as_json)
    elif lists:
        part = (search or "").encode()
        found = (
            lookup.longest(encoding, longest, part) if longest else lookup.search(encoding, part)
        )
        print_entries(found, as_json)
    elif scripts:
        _print_scripts(lookup.tokens_per_script(encoding), as_json)
    elif audits:
        from bpe.trimming.auditing import RARE, audit_documents

        rare, of_bytes = rare or RARE, inputs.reading.of_bytes
        audit = audit_documents(encoding, inputs.documents(), rare, special, of_bytes)
        print_audit(audit, encoding, listed, rare, as_json)
    elif map_from is not None:
        print_json(bpe.id_map(load_encoding(map_from, engine=choice.engine), encoding))
    else:
        _print_summary(encoding, as_json)


def _look_up(
    encoding: Encoding, ids: tuple[int, ...], texts: tuple[str, ...], codes: tuple[str, ...]
) -> Iterator[Entry]:
    yield from (lookup.by_id(encoding, token_id) for token_id in ids)
    for text in texts:
        if entry := lookup.by_bytes(encoding, text.encode()):
            yield entry
        else:
            parts = encoding.encode_ordinary(text)
            note(f"{text!r} is not a token; it encodes as {parts}")
            yield from (lookup.by_id(encoding, token_id) for token_id in parts)
    for code in codes:
        try:
            token = b64decode(code, validate=True)
        except ValueError:
            raise ValueError(f"{code!r} is not base64") from None
        if not (entry := lookup.by_bytes(encoding, token)):
            raise ValueError(f"{encoding.name} has no token {code} ({token!r})")
        yield entry


def _print_scripts(counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json(counts)
        return
    total = sum(counts.values())
    rows = ((script, number, f"{number / total:.2%}") for script, number in counts.items())
    print_table(["script", "tokens", "share"], rows)


def _model_lines(summary: lookup.Overview, encoding: Encoding) -> Iterator[str]:
    def shown(token_id: int) -> str:
        with suppress(KeyError):  # a post-processor may name an id that no token has
            token = encoding.decode_single_token_bytes(token_id)
            return f"{token.decode(errors='replace')} ({token_id})"
        return str(token_id)

    for role, token_id in [("bos", summary.bos_token_id), ("eos", summary.eos_token_id)]:
        if token_id is not None:
            yield f"{role} token: {shown(token_id)}"
    for place, ids in [("before", summary.leading), ("after", summary.closing)]:
        if ids:
            yield f"{place} each text: {' '.join(map(shown, ids))}"
    if summary.chat_template_names:
        yield f"chat template: {', '.join(summary.chat_template_names)}"
    if summary.context_length:
        yield f"context length: {summary.context_length:,}"


def _print_summary(encoding: Encoding, as_json: bool) -> None:
    summary = lookup.summary(encoding)
    if as_json:
        print_json(summary._asdict())
        return
    sizes = f"{summary.size:,} tokens, {summary.ordinary_tokens:,} of them ordinary"
    print(visible(f"{summary.name}: {sizes}; the largest id is {summary.largest_id}"))
    for line in _model_lines(summary, encoding):
        print(visible(line))
    for kind, tokens in [("special", summary.special_tokens), ("added", summary.added_tokens)]:
        if tokens:
            print(f"\n{len(tokens):,} {kind} token(s):")
        for text, token_id in islice(tokens.items(), SHOWN_NAMES):
            print(f"{token_id:7}  {visible(text)}")
        if len(tokens) > SHOWN_NAMES:
            print("    ...  (--json lists them all)")
