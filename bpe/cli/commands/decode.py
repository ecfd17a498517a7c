import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated

import click

from bpe.base.limits import MAX_ID
from bpe.cli.options import Choice, Inputs, encoding_options, inputs_options, json_option
from bpe.cli.printing import print_json, write_text
from bpe.core import Encoding

_SEPARATORS = str.maketrans(",[]", "   ")
_MANY_IDS = 10_000  # enough to be worth importing a quicker parser


@click.command()
@inputs_options
@encoding_options
@click.option("--bytes", "as_bytes", is_flag=True, help="Undo `bpe encode --format bytes`.")
@json_option
def command(inputs: Inputs, choice: Choice, as_bytes: bool, as_json: bool) -> None:
    """Turn ids into text. Spaces, commas or line breaks separate them, as `bpe encode` prints them.

    \b
      bpe decode -e gpt2 -t "15496 995"
      bpe encode story.txt | bpe decode
    """
    if as_bytes and (as_json or sys.stdout.isatty()):
        raise ValueError("--bytes writes raw bytes: send them to a file or a pipe, without --json")
    for document in inputs.documents():
        rows = _ids(document.place, document.blocks)
        if as_bytes:  # without the model's decoder, which may take a blank off
            for ids in rows:
                sys.stdout.buffer.write(choice.encoding.decode_bytes(ids))
        elif as_json:
            print_json("".join(_texts(choice.encoding, rows, "replace")))
        elif sys.stdout.isatty():
            for text in _texts(choice.encoding, rows, "backslashreplace"):
                write_text(text)
            print()
        else:  # a pipe gets the very bytes, even those that are no character
            for text in _texts(choice.encoding, rows, "surrogateescape"):
                sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def _texts(encoding: Encoding, rows: Iterable[list[int]], errors: str) -> Iterator[str]:
    decoder = encoding.stream_decoder(errors)
    yield from map(decoder.feed, rows)
    yield decoder.flush()


def _ids(place: str, blocks: Iterable[str]) -> Iterator[list[int]]:
    unfinished = ""
    for block in blocks:
        words = (unfinished + block.translate(_SEPARATORS) + "0").split()
        unfinished = words.pop()[:-1]  # the "0" has joined a number that may go on
        _parse(place, [unfinished or "0"])
        yield _parse(place, words)
    yield _parse(place, unfinished.split())


def _parse(place: str, words: list[str]) -> list[int]:
    if len(words) >= _MANY_IDS and "-" not in (numbers := ",".join(words)):  # JSON allows -0
        import msgspec

        with suppress(ValueError, RecursionError):  # the slow way reads 007, and names a fault
            ids = list[Annotated[int, msgspec.Meta(le=MAX_ID)]]
            return msgspec.json.decode(f"[{numbers}]", type=ids)
    if not ("0" + "".join(words)).isdecimal() or max(map(len, words), default=0) > 20:
        word = next(word for word in words if not re.fullmatch(r"\d{1,20}", word))
        raise ValueError(f"{place}: {word[:40]!r} is not a token id")
    return list(map(int, words))
