"""A file's tokens as it spells them, and the way from there to a `Vocabulary`.

A Python object for each token would be most of the time that loading takes. So many strings are
one `bytes` here, *joined*: each in UTF-8, and followed by a byte that UTF-8 never holds.
"""

from array import array
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate, chain, pairwise
from operator import add, lt

from bpe.base.limits import MAX_TOKEN_BYTES, MAX_VOCABULARY_SIZE, check_limit
from bpe.engines import compiled
from bpe.formats.byte_alphabet import ALPHABET, is_spelled, unspell
from bpe.spec.alphabet import Alphabet
from bpe.spec.vocabulary import Numbers, Vocabulary, check_ids_differ

END = b"\xff"
_END_AS_BLANK = bytes.maketrans(END, b" ")
_ALL_BUT_BLANK_AND_END = bytes({*range(255)} - {ord(" ")})


def join(strings: Iterable[str]) -> bytes:
    return END.join([*map(str.encode, strings), b""])


def check_is_text(joined: bytes) -> None:
    """Raise UnicodeDecodeError unless each string is UTF-8."""
    joined.translate(_END_AS_BLANK).decode()


def split_merges(lines: bytes) -> bytes | None:
    r"""Turn joined lines such as "a b" into their parts. Return None unless each has two.

    >>> split_merges(join(["a b", "ab c"]))
    b'a\xffb\xffab\xffc\xff'
    """
    marks = lines.translate(None, _ALL_BUT_BLANK_AND_END)
    return lines.replace(b" ", END) if marks == (b" " + END) * (len(marks) // 2) else None


class TokenTable:
    """Tokens in order of id. Of two with one spelling, the later counts, and the other is aside."""

    def __init__(self, joined: bytes, ids: Numbers) -> None:
        check_limit("the number of tokens", len(ids), MAX_VOCABULARY_SIZE)
        if not ids:
            raise ValueError("the vocabulary has no tokens")
        if not are_rising(ids):
            check_ids_differ(ids)
            in_order = sorted(zip(ids, joined.split(END), strict=False))
            ids = array("I", sorted(ids))
            joined = END.join([*(token for _, token in in_order), b""])
        self._joined, self.ids = joined, ids
        self._bounds = bounds_of(joined)
        self._index = compiled.native.TokenIndex(joined, ids) if compiled.is_built() else None
        self._places = None if self._index and not self._index.has_twins else self._by_spelling()
        self._is_merged = bytes(len(ids))

    def _by_spelling(self) -> dict[bytes, int]:
        return dict(zip(self._joined.split(END), range(len(self)), strict=False))

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, token: str) -> bool:
        return self._place_of(token) is not None

    def _place_of(self, token: str) -> int | None:
        spelling = token.encode(errors="surrogatepass")
        return self._index.place_of(spelling) if self._index else (self._places or {}).get(spelling)

    def id_of(self, token: str) -> int | None:
        place = self._place_of(token)
        return None if place is None else self.ids[place]

    def token_at(self, place: int) -> str:
        return self._joined[self._bounds[place] + place : self._bounds[place + 1] + place].decode()

    def is_merged(self, token: str) -> bool:
        """Does a merge that has been read make or use this token?"""
        place = self._place_of(token)
        return place is not None and bool(self._is_merged[place])

    def is_unmerged(self, token: str) -> bool:
        """Is this a token, but one that no merge makes or uses?"""
        place = self._place_of(token)
        return place is not None and not self._is_merged[place]

    def holding(self, character: str) -> list[str]:
        """Return the few tokens that hold this character, and make no object for the others."""
        joined, tokens, end = self._joined, [], 0
        while (at := joined.find(character.encode(), end)) >= 0:
            end = joined.index(END, at)
            tokens.append(joined[joined.rfind(END, 0, at) + 1 : end].decode())
        return tokens

    @property
    def twins(self) -> set[int]:
        """The ids of the tokens that a later one has the spelling of."""
        if self._places is None or len(self._places) == len(self):
            return set()
        return {*self.ids} - {self.ids[place] for place in self._places.values()}

    def read_merges(self, parts: bytes) -> Numbers:
        """Return the left, right and merged id of each merge, from its two parts, joined."""
        if len(parts) > 8 * MAX_VOCABULARY_SIZE:  # a smaller file is as quick to check at the end
            check_limit("the number of merges", parts.count(END) // 2, MAX_VOCABULARY_SIZE)
        if found := self._index and self._index.merge_ids(parts):
            self._is_merged = found[1]
            return array("I", found[0])
        places, strings = self._places or self._by_spelling(), parts.split(END)[:-1]
        if b"" in strings:
            raise ValueError("a merge has an empty part")
        lefts, rights = strings[::2], strings[1::2]
        try:
            columns = [[places[t] for t in c] for c in (lefts, rights, map(add, lefts, rights))]
        except KeyError as error:
            token = error.args[0].decode(errors="replace")[:40]
            raise ValueError(f"a merge needs {token!r}, which is not in the vocabulary") from None
        used = set(chain(*columns))
        self._is_merged = bytes(place in used for place in range(len(self)))
        # A pair that is listed twice keeps its last place.
        latest_first = dict.fromkeys(zip(*map(reversed, columns), strict=True))
        return array("I", map(self.ids.__getitem__, chain.from_iterable(reversed(latest_first))))

    def as_bytes(
        self, merges: Numbers, whole_pieces: bool, left_out: Collection[str]
    ) -> Vocabulary:
        """Make a vocabulary of tokens that are spelled in GPT-2's byte alphabet."""
        joined, ids = self._without(left_out)
        if (packed := _unspell_all(joined)) is None:
            return self._with_strays(joined, ids, merges, whole_pieces)
        alphabet = Alphabet(aside=frozenset(self.twins))
        return _checked(Vocabulary(*packed, ids, merges, whole_pieces, alphabet))

    def _with_strays(self, joined: bytes, ids: Numbers, merges: Numbers, whole: bool) -> Vocabulary:
        """No text gives a token outside the byte alphabet. Keep those that can still be decoded."""
        vocab = dict(zip(map(bytes.decode, joined.split(END)), ids, strict=False))
        kept = {unspell(token): n for token, n in vocab.items() if is_spelled(token)}
        for token, token_id in vocab.items():
            if not is_spelled(token):
                if self.is_merged(token):
                    raise ValueError(f"the token {token[:40]!r} is not byte-level")
                if not whole and len(token.encode()) > 1:
                    kept.setdefault(token.encode(), token_id)
        return Vocabulary.from_ids(kept, merges, whole)

    def byte_ids(self) -> tuple[int | None, ...]:
        """Return the ids of <0x00> to <0xFF>, or nothing if the file has none of them.

        Raise ValueError if one is missing that some text would need.
        """
        ids = tuple(self.id_of(f"<0x{byte:02X}>") for byte in range(256))
        if not any(token_id is not None for token_id in ids):
            return ()
        for byte in [*range(0xC0), *range(0xC2, 0xF5)]:  # UTF-8 holds no others
            if ids[byte] is None and (byte >= 0x80 or chr(byte) not in self):
                raise ValueError(f"its byte fallback lacks the token <0x{byte:02X}>")
        return ids

    def as_characters(
        self,
        alphabet: Alphabet,
        merges: Numbers | None = None,
        whole_pieces: bool = False,
        left_out: Collection[str] = (),
        shown_as: Mapping[str, str] | None = None,
    ) -> Vocabulary:
        """Make a vocabulary of tokens that are spelled as text, with the alphabet's space mark.

        The tokens of bytes are set aside, and so are those that hold a real space, since no text
        can give them. `shown_as` names tokens that decode to something other than their spelling.
        """
        byte_of = {n: byte for byte, n in enumerate(alphabet.byte_ids) if n is not None}
        mark = alphabet.space_mark
        with_spaces = {n for t in self.holding(" ") if mark and (n := self.id_of(t)) is not None}
        if merges and with_spaces:
            triples = zip(merges[::3], merges[1::3], merges[2::3], strict=True)
            merges = array("I", chain.from_iterable(filter(with_spaces.isdisjoint, triples)))
        # No byte could stand in a joined string for itself, so each first has a question mark.
        respelled = {f"<0x{byte:02X}>": "?" for byte in byte_of.values()} | dict(shown_as or {})
        joined, ids = self._without(left_out, respelled)
        joined = joined.replace(mark.encode(), b" ") if mark else joined
        check_is_text(joined)
        blob = bytearray(joined.translate(None, END))
        aside = alphabet.aside.union(byte_of, with_spaces, self.twins)
        alphabet = alphabet._replace(by_characters=True)
        packed = Vocabulary(b"", bounds_of(joined), ids, merges, whole_pieces, alphabet)
        places = {n: place for n in aside if (place := packed.place_of(n)) is not None}
        for token_id, byte in byte_of.items():
            blob[packed.bounds[places[token_id]]] = byte
        alphabet = alphabet._replace(aside=frozenset(places))
        return _checked(packed.replace(blob=bytes(blob), alphabet=alphabet))

    def _without(
        self, left_out: Collection[str], respelled: Mapping[str, str] | None = None
    ) -> tuple[bytes, Numbers]:
        """Return the tokens, joined, and their ids."""
        edits = dict.fromkeys(left_out, b"") | {t: join([r]) for t, r in (respelled or {}).items()}
        by_place = {p: edit for t, edit in edits.items() if (p := self._place_of(t)) is not None}
        parts, ids, first = [], array("I"), 0
        for place, edit in [*sorted(by_place.items()), (len(self), b"")]:
            parts += [self._joined[self._bounds[first] + first : self._bounds[place] + place], edit]
            ids += self.ids[first : place + bool(edit)]
            first = place + 1
        return b"".join(parts), ids


def _checked(vocabulary: Vocabulary) -> Vocabulary:
    check_limit("the number of merges", len(vocabulary.merges or ()) // 3, MAX_VOCABULARY_SIZE)
    if not len(vocabulary):
        raise ValueError("the vocabulary has no tokens")
    if len(vocabulary.blob) > MAX_TOKEN_BYTES:
        check_limit("the length of a token", vocabulary.longest_token, MAX_TOKEN_BYTES)
    return vocabulary


def are_rising(ids: Numbers) -> bool:
    if compiled.is_built():
        return compiled.native.are_rising(ids)
    return all(lt(*pair) for pair in pairwise(ids))


def bounds_of(joined: bytes) -> Numbers:
    """Return 0 and where each string ends, once the ends are left out."""
    if compiled.is_built():
        return array("Q", compiled.native.bounds_of(joined))
    return array("Q", accumulate(map(len, joined.split(END)[:-1]), initial=0))


def _unspell_all(joined: bytes) -> tuple[bytes, Numbers] | None:
    """Return the bytes that the strings spell and their bounds, if all are in the byte alphabet."""
    if compiled.is_built():
        packed = compiled.native.unspell_all(joined, ALPHABET)
        return packed and (packed[0], array("Q", packed[1]))
    strings = list(map(bytes.decode, joined.split(END)[:-1]))
    if not is_spelled(text := "".join(strings)):
        return None
    return unspell(text), array("Q", accumulate(map(len, strings), initial=0))
