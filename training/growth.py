"""The vocabulary while it grows: from the learner's symbols to tokens, ids and merges.

A symbol is a place in the learner's list of tokens. Without a base, it is simply the token's id.

A base such as Llama 2 merges characters, and spells one that it lacks by its bytes, which never
merge. So such a character must become a token before any pair can hold it. It is a symbol from the
start, and gets its id once it saves as many tokens as the best pair would. No pair is more frequent
than its parts, so that is always in time.
"""

import warnings
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from bpe.core import Encoding
from bpe.engines.interface import PieceCounter
from bpe.spec.definition import Definition
from bpe.training.plan import Plan


class Character(NamedTuple):
    gain: int  # the tokens that it would save
    symbol: int


class Growth:
    def __init__(self, plan: Plan, counter: PieceCounter, least_count: int) -> None:
        self._plan = plan
        self._old = old = plan.start.vocabulary
        self._known = old.ids
        self._merges = None if old.merges is None else array("I", old.merges)
        self._reserved = _reserved_spellings(plan.start)
        self.least_count = least_count
        self.first_id = plan.start.max_id + 1
        self.learned: list[bytes] = []
        # A merge may make a token that the base has already. Each such pair, with its step.
        self.detours: dict[tuple[bytes, bytes], int] = {}

        lacking = self._lacking_characters(counter)
        self.symbols = old.extended(list(lacking), self.first_id, old.merges) if lacking else old
        self.id_of_symbol: list[int | None] = [*old.id_list, *[None] * len(lacking)]
        self.characters = [  # those that wait for an id, the best last
            Character(count * (len(token) - 1), symbol)
            for symbol, (token, count) in enumerate(lacking.items(), len(old))
        ]
        self.characters.sort(key=lambda character: (character.gain, -character.symbol))
        # The learner takes each of them for one token, which is so many too few.
        self.fallback_tokens = sum(character.gain for character in self.characters)

    def _lacking_characters(self, counter: PieceCounter) -> dict[bytes, int]:
        """Count the characters that fall back to several bytes, and may become tokens."""
        if not self._old.alphabet.byte_ids:
            return {}
        pieces = [(piece.decode(errors="ignore"), count) for piece, count in counter.items()]
        lacking = {
            character
            for character in set().union(*(text for text, _ in pieces))
            if 1 < len(token := character.encode()) <= self._plan.max_token_length
            and token not in self._known
            and token not in self._reserved
        }
        counts: Counter[str] = Counter()
        for text, count in pieces:
            for character in filter(lacking.__contains__, text):
                counts[character] += count
        return {c.encode(): n for c, n in sorted(counts.items()) if n >= self.least_count}

    def as_symbols(self, counter: PieceCounter) -> Iterator[tuple[Sequence[int], int]]:
        """Yield each piece as the symbols that merging starts from, with its count."""
        base, vocabulary = self._plan.base, self.symbols
        if not base:
            table = bytes.maketrans(vocabulary.blob, bytes(range(256)))
            yield from ((piece.translate(table), count) for piece, count in counter.items())
            return
        if vocabulary is not self._old:
            definition = base.definition.replace(vocabulary=vocabulary)
            base = Encoding.from_definition(definition, base.engine)
        unknown = {vocabulary.alphabet.unknown_id, *vocabulary.alphabet.aside}
        symbol_of = {token_id: place for place, token_id in enumerate(vocabulary.id_list)}
        lost = 0
        for piece, count in counter.items():
            ids = base._encode_single_piece(piece)
            if unknown.isdisjoint(ids):
                yield [symbol_of[n] for n in ids], count
                continue
            lost += vocabulary.alphabet.unknown_id in ids
            # What stands for unknown text never merges, so the piece falls apart there. Each such
            # token is a piece of its own, since it counts in the length of the text.
            for is_unknown, run in groupby(ids, unknown.__contains__):
                symbols = [symbol_of.get(n, 0) for n in run]
                yield from ((part, count) for part in (zip(symbols) if is_unknown else [symbols]))
        if lost:
            warnings.warn(
                f"{base.name} has no byte fallback, so the characters that it lacks stay unknown. "
                f"{lost:,} distinct piece(s) of the corpus hold one",
                stacklevel=5,
            )

    @property
    def next_id(self) -> int:
        return self.first_id + len(self.learned)

    def add_character(self) -> None:
        gain, symbol = self.characters.pop()
        self.id_of_symbol[symbol] = self.next_id
        self.learned.append(self.symbols.token_at(symbol))
        self.fallback_tokens -= gain

    def add_merge(self, pair: tuple[int, int], token: bytes) -> int | None:
        """Take in the learner's newest symbol. Return its id, or None if it can have none."""
        ids = self.id_of_symbol
        left, right = ids[pair[0]], ids[pair[1]]
        if left is None or right is None or token in self._reserved:
            token_id = None
        elif token in self._known:
            token_id = self._known[token]
            parts = self._token(left), self._token(right)
            if self._merges is not None and parts not in self._old.listed_pairs:
                self._merges.extend([left, right, token_id])
                self.detours[parts] = len(self.learned) + 1
        else:
            token_id = self.next_id
            self.learned.append(token)
            if self._merges is not None:
                self._merges.extend([left, right, token_id])
        ids.append(token_id)
        return token_id

    def _token(self, token_id: int) -> bytes:
        return self._old.token(token_id) or self.learned[token_id - self.first_id]

    def definition(self) -> Definition:
        vocabulary = self._old.extended(self.learned, self.first_id, self._merges)
        return self._plan.define(vocabulary, self.next_id)


def _reserved_spellings(start: Definition) -> set[bytes]:
    """In a file of characters, these stand for something else, as <0x41> does for a byte."""
    vocabulary, alphabet = start.vocabulary, start.vocabulary.alphabet
    if not alphabet.by_characters:
        return set()
    names = {f"<0x{byte:02X}>" for byte in range(len(alphabet.byte_ids))}
    names |= {alphabet.space_mark, *(token.text for token in start.added_tokens)}
    others = {start.token_bytes(n) for n in alphabet.aside.difference(alphabet.byte_ids)}
    return (others | {name.encode() for name in names}) - vocabulary.ids.keys()
