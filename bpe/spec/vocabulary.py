"""The one vocabulary model: which tokens exist, and which two parts merge first."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NoReturn

from bpe.base.lazy import cached_property
from bpe.base.limits import MAX_ID, MAX_TOKEN_BYTES, MAX_VOCABULARY_SIZE, check_limit
from bpe.spec.alphabet import Alphabet, character_length

if TYPE_CHECKING:
    Numbers = array[int]
else:
    Numbers = array  # it takes no subscript before Python 3.12

BYTES = Alphabet()


class Vocabulary:
    """Tokens in order of id, packed so that loading makes no Python object for each.

    Token `n` is `blob[bounds[n]:bounds[n + 1]]`, and its id is `id_list[n]`.

    Without `merges` this is a rank vocabulary: any two parts that spell a token merge, the lowest
    rank first. Token `n` has the rank `ranks[n]`, or without `ranks` its id. With `merges` it is a
    merge list: they are the left, right and merged id of each pair, best first, and only those
    pairs merge.

    With `whole_pieces`, a piece that is a token is emitted as it stands, before any merging.
    """

    blob: bytes
    bounds: Numbers
    id_list: Numbers
    merges: Numbers | None
    whole_pieces: bool
    alphabet: Alphabet
    ranks: Numbers | None  # each is below the number of tokens, and several may be equal

    def __init__(
        self,
        blob: bytes,
        bounds: Numbers,
        id_list: Numbers,
        merges: Numbers | None = None,
        whole_pieces: bool = True,
        alphabet: Alphabet = BYTES,
        ranks: Numbers | None = None,
    ) -> None:
        vars(self).update(blob=blob, bounds=bounds, id_list=id_list, merges=merges)
        vars(self).update(whole_pieces=whole_pieces, alphabet=alphabet, ranks=ranks)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Vocabulary cannot change")

    @classmethod
    def from_ids(
        cls, ids: Mapping[bytes, int], merges: Numbers | None = None, whole_pieces: bool = True
    ) -> Vocabulary:
        """Check and pack `{token: id}`. In `merges`, each merged token must be left plus right."""
        if not ids:
            raise ValueError("the vocabulary has no tokens")
        check_limit("the number of tokens", len(ids), MAX_VOCABULARY_SIZE)
        check_limit("the number of merges", len(merges or ()) // 3, MAX_VOCABULARY_SIZE)
        check_limit("the length of a token", max(map(len, ids)), MAX_TOKEN_BYTES)
        check_ids(ids.values())
        check_ids_differ(ids.values())
        tokens = sorted(ids, key=ids.__getitem__)
        bounds = array("Q", accumulate(map(len, tokens), initial=0))
        return cls(b"".join(tokens), bounds, array("I", sorted(ids.values())), merges, whole_pieces)

    def extended(self, tokens: list[bytes], first_id: int, merges: Numbers | None) -> Vocabulary:
        """Return a copy with new tokens, whose ids follow on from one above all the old ones."""
        check_limit("the number of merges", len(merges or ()) // 3, MAX_VOCABULARY_SIZE)
        bounds = self.bounds[:-1] + array("Q", accumulate(map(len, tokens), initial=len(self.blob)))
        id_list = self.id_list + array("I", range(first_id, first_id + len(tokens)))
        ranks = self.ranks and self.ranks + array("I", range(len(self), len(id_list)))
        blob = self.blob + b"".join(tokens)
        return self.replace(blob=blob, bounds=bounds, id_list=id_list, merges=merges, ranks=ranks)

    def replace(self, **changes: Any) -> Vocabulary:
        return Vocabulary(**self._fields() | changes)

    def __len__(self) -> int:
        return len(self.id_list)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Vocabulary.__annotations__}

    def __reduce__(self) -> tuple[object, ...]:
        return Vocabulary, tuple(self._fields().values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self.blob)

    def __repr__(self) -> str:
        kind = "ranks" if self.merges is None else f"{len(self.merges) // 3:,} merges"
        return f"<Vocabulary of {len(self):,} tokens, with {kind}>"

    def place_of(self, token_id: int) -> int | None:
        id_list, n = self.id_list, token_id
        if 0 <= n < len(id_list) and id_list[n] == token_id:
            return n
        n = bisect_left(id_list, token_id)  # the ids have a gap
        return n if n < len(id_list) and id_list[n] == token_id else None

    def token_at(self, place: int) -> bytes:
        return self.blob[self.bounds[place] : self.bounds[place + 1]]

    def is_merged_at(self, place: int) -> bool:
        """Is this token neither a unit of the alphabet, nor set aside?"""
        token, alphabet = self.token_at(place), self.alphabet
        unit = character_length(token[0]) if token and alphabet.by_characters else 1
        return len(token) > unit and self.id_list[place] not in alphabet.aside

    def token(self, token_id: int) -> bytes | None:
        """Look one token up, without unpacking them all."""
        place = self.place_of(token_id)
        return None if place is None else self.token_at(place)

    def token_list(self) -> list[bytes]:
        return [self.blob[start:end] for start, end in pairwise(self.bounds)]

    @cached_property
    def ids(self) -> dict[bytes, int]:
        """The tokens that text can spell."""
        items = zip(self.token_list(), self.id_list, strict=True)
        if aside := self.alphabet.aside:
            return {token: token_id for token, token_id in items if token_id not in aside}
        return dict(items)

    @cached_property
    def tokens(self) -> dict[int, bytes]:
        return dict(zip(self.id_list, self.token_list(), strict=True))

    @cached_property
    def rank_of_token(self) -> dict[bytes, int]:
        if self.ranks is None:
            return self.ids
        rank_of_id = dict(zip(self.id_list, self.ranks, strict=True))
        return {token: rank_of_id[token_id] for token, token_id in self.ids.items()}

    @cached_property
    def sorted_tokens(self) -> list[bytes]:
        return sorted(self.ids)

    @cached_property
    def sorted_ids(self) -> list[int]:
        return list(map(self.ids.__getitem__, self.sorted_tokens))

    @cached_property
    def longest_token(self) -> int:
        return max(end - start for start, end in pairwise(self.bounds))

    @cached_property
    def longest_by_start(self) -> dict[bytes, int]:
        """For the first three bytes of any token, the length of the longest that starts so."""
        return {token[:3]: len(token) for token in sorted(self.ids, key=len)}

    @cached_property
    def listed_pairs(self) -> dict[tuple[bytes, bytes], int]:
        """The place of each pair in the merge list. A pair listed twice keeps its last place."""
        parts = [self.tokens[token_id] for token_id in self.merges or ()]
        return {pair: n for n, pair in enumerate(zip(parts[::3], parts[1::3], strict=True))}

    def may_join(self, left: str, right: str) -> bool:
        """Say no only if a text's tokens to each side of these two characters are independent."""
        pair = left.encode(errors="surrogatepass"), right.encode(errors="surrogatepass")
        if self.alphabet.may_lose_text and not all(unit in self.ids for unit in pair):
            return True
        return self._holds(b"".join(pair))

    @cached_property
    def _holds(self) -> Callable[[bytes], bool]:
        return lru_cache(2**16)(b"\xff".join(self.token_list()).__contains__)

    def units(self, piece: bytes) -> list[bytes]:
        """Cut a piece into the bytes or the characters that merging starts from."""
        if not self.alphabet.by_characters:
            return [piece[n : n + 1] for n in range(len(piece))]
        return [c.encode(errors="surrogateescape") for c in piece.decode(errors="surrogateescape")]


def check_ids_differ(ids: Collection[int]) -> None:
    if len(set(ids)) < len(ids):
        [(shared, _)] = Counter(ids).most_common(1)
        raise ValueError(f"two tokens have the same id, {shared}")


def check_ids(ids: Collection[int]) -> None:
    if min(ids, default=0) < 0:
        raise ValueError(f"an id is negative: {min(ids)}")
    check_limit("the largest id", max(ids, default=0), MAX_ID)
