"""The lines of tiktoken's rank files: a token in base64, and its rank."""

import binascii
import codecs
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from hashlib import sha256

from bpe.base.limits import MAX_ID, MAX_VOCABULARY_SIZE, check_limit
from bpe.engines import compiled
from bpe.formats.files import what_it_really_is
from bpe.formats.token_table import are_rising
from bpe.spec.vocabulary import Vocabulary

# A line as `dump` writes it, but for the empty token and very long ones.
_USUAL_LINE = rb"(?m)^(?:%(digit)s{4}){0,999}%(digit)s{2}(?:%(digit)s{2}|%(digit)s=|==) \d{1,9}\n"
_USUAL_LINE %= {b"digit": rb"[A-Za-z0-9+/]"}


def unpack(data: bytes, source: object) -> Vocabulary:
    """Like `parse_quickly`, but keep the tokens packed."""
    if (found := _unpack_if_usual(data)) and len({*found.token_list()}) == len(found):
        return found
    return Vocabulary.from_ids(parse(data, source))


def parse_quickly(data: bytes, source: object) -> dict[bytes, int]:
    """Leave only unusual files to `parse`, such as one that lists a token twice."""
    if (found := _unpack_if_usual(data)) and len(found.ids) == len(found):
        return found.ids
    return parse(data, source)


def _unpack_if_usual(data: bytes) -> Vocabulary | None:
    """The compiled reader checks nothing, so it gets no unusual line."""
    is_small = 0 < data.count(b"\n") <= MAX_VOCABULARY_SIZE
    if compiled.is_built() and is_small and not re.sub(_USUAL_LINE, b"", data):
        vocabulary = compiled.unpack_rank_file(data)
        if are_rising(vocabulary.id_list):
            return vocabulary
    return None


def parse(data: bytes, source: object) -> dict[bytes, int]:
    r"""Read lines of a token in base64 and its rank.

    >>> parse(b"YQ== 0\nYWI= 1\n", "example")
    {b'a': 0, b'ab': 1}
    """
    check_limit(f"the number of lines in {source}", data.count(b"\n"), 2 * MAX_VOCABULARY_SIZE)
    ranks: dict[bytes, int] = {}
    taken: set[int] = set()
    for number, line in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        fields = line.split()
        if not fields:
            continue
        try:
            token, rank = _token_and_rank(fields)
            if token in ranks:
                raise ValueError(f"the token {token[:40]!r} is listed twice")
            if rank in taken:
                raise ValueError(f"the rank {rank} is listed twice")
        except ValueError as error:
            cause = what_it_really_is(data, "a rank file") or error
            raise ValueError(f"{source}, line {number}: {cause}") from None
        ranks[token] = rank
        taken.add(rank)
    if not ranks:
        raise ValueError(f"{source}, line 1: the file is empty, so it is no rank file")
    return ranks


def _token_and_rank(fields: list[bytes]) -> tuple[bytes, int]:
    if len(fields) != 2 or not fields[1].isdigit():
        raise ValueError(f"expected a base64 token and a rank, found {b' '.join(fields)[:60]!r}")
    rank = int(fields[1])
    check_limit("the rank", rank, MAX_ID)
    if fields[0] == b"=":  # how Whisper's file spells the empty token
        return b"", rank
    try:
        return b64decode(fields[0], validate=True), rank
    except binascii.Error:
        raise ValueError(f"{fields[0][:60]!r} is not valid base64") from None


def dump(ranks: Mapping[bytes, int]) -> bytes:
    """Write ranks in the one form that is hashed, whatever an editor did to a file's layout."""
    tokens = sorted(ranks, key=ranks.__getitem__)
    return b"".join(b"%s %d\n" % (b64encode(token) or b"=", ranks[token]) for token in tokens)


def digest(ranks: Mapping[bytes, int]) -> str:
    return sha256(dump(ranks)).hexdigest()
