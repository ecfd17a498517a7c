"""From a `Vocabulary` to its tokens as a file spells them: the way back of token_table.py."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping
from itertools import cycle

from bpe.engines import compiled
from bpe.formats.byte_alphabet import ALPHABET
from bpe.formats.token_table import END, bounds_of
from bpe.spec.vocabulary import Numbers, Vocabulary

AS_THEY_ARE = [bytes([byte]) for byte in range(256)]


def list_tokens(vocabulary: Vocabulary, ids: Numbers, item: bytes, spellings: list[bytes]) -> bytes:
    """Repeat `item` until the ids are used up. In it, s is the next token, and n that token's id.

    `spellings` says how to write each byte of a token, in at most eight bytes.

    >>> toy = Vocabulary.from_ids({b"a": 0, b"bc": 7})
    >>> list_tokens(toy, array("I", [7, 0]), b"s=n;", AS_THEY_ARE)
    b'bc=7;a=0;'
    """
    if compiled.is_built():
        return compiled.native.list_tokens(vocabulary, ids, item, spellings)
    start, *afters = item.split(b"s")
    forms = zip(cycle([start, *[b""] * (len(afters) - 1)]), ids, cycle(afters))
    return b"".join(
        before
        + b"".join(map(spellings.__getitem__, vocabulary.tokens[token_id]))
        + after.replace(b"n", b"%d" % token_id)
        for before, token_id, after in forms
    )


def spelled_tokens(vocabulary: Vocabulary) -> bytes:
    """Return the tokens, joined, in GPT-2's byte alphabet or as text with the space mark."""
    alphabet, spellings = vocabulary.alphabet, list(map(str.encode, ALPHABET))
    if alphabet.by_characters:
        spellings = AS_THEY_ARE.copy()
        spellings[ord(" ")] = (alphabet.space_mark or " ").encode()
        spellings[ord(END)] = b"\xfe"  # which is no UTF-8 either, but ends no string
    return list_tokens(vocabulary, vocabulary.id_list, b"s" + END, spellings)


def with_names(joined: bytes, ids: Numbers, names: Mapping[int, str]) -> tuple[bytes, Numbers]:
    r"""Return joined tokens and their ids, with some tokens respelled or put in.

    >>> with_names(b"a\xffb\xff", array("I", [0, 5]), {0: "x", 2: "y"})
    (b'x\xffy\xffb\xff', array('I', [0, 2, 5]))
    """
    bounds, parts, new_ids, first = bounds_of(joined), [], array("I"), 0
    for token_id, name in sorted(names.items()):
        place = bisect_left(ids, token_id)
        parts += [joined[bounds[first] + first : bounds[place] + place], name.encode(), END]
        new_ids += ids[first:place]
        new_ids.append(token_id)
        first = place + (token_id in ids[place : place + 1])
    return b"".join([*parts, joined[bounds[first] + first :]]), new_ids + ids[first:]
