"""What each engine provides. The Python classes and their compiled twins both follow this."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self, TypeAlias, TypeVar

from bpe.text.steps import BlankPrefix, Change, Segment

if TYPE_CHECKING:
    from numpy import uint32
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[uint32]"
Record = TypeVar("Record", bound=tuple[object, ...])

# What a gate knows of a step: its triggers, each with the id that it simply turns into, or with
# None if there is more to it. A step that any text may need is None as a whole.
Triggers = Mapping[str, int | None] | None
# It gets a segment, whether that starts its text, and whether it may hold a surrogate.
ApplySteps = Callable[[str, bool, bool], list[Segment]]


class Finder(Protocol):
    """Looks for many strings at once."""

    def occurs_in(self, text: str, /) -> bool: ...

    def find_all(self, text: str, /) -> Iterable[tuple[int, str]]:
        """Give each place where a string starts, in order, with the longest that starts there."""


class Gate(Protocol):
    """Stands for a list of steps, and spares them the texts that it can deal with itself."""

    def is_plain(self, text: object, /) -> bool:
        """Is this a short str that has no surrogate and needs no step? It is safe to say no."""

    def segments(self, text: str, /) -> list[Segment]:
        """Return what the steps would make of the text."""


class Engine(Protocol):
    """Turns text into ids, and back. runtime/ does everything else.

    A text goes through the gate, which must be one of this engine's. Without a gate, it is ordinary
    text, and must hold no surrogate.
    """

    def split(self, text: str, /) -> list[str]: ...

    def merge(self, piece: bytes, /) -> list[int]:
        """Encode one piece by merging alone, even if it is a token as it stands."""

    def encode_piece(self, piece: bytes, /) -> list[int]:
        """Encode one piece, never from a cache."""

    def encode(self, text: str, gate: Gate | None = None, /) -> list[int]: ...

    def encode_all(self, texts: list[str], gate: Gate | None = None, /) -> Iterator[list[int]]:
        """Encode the texts now. The garbage collector may skip each list until it is taken."""

    def sample(self, pieces: Iterable[Segment], dropout: float, seed: int, /) -> list[int]:
        """Merge pieces under BPE-dropout. An id among them stays as it is."""

    def array(self, text: str, gate: Gate | None = None, /) -> Array: ...

    def pack(self, text: str, gate: Gate | None = None, /) -> bytearray:
        """Encode to native 32-bit integers, without importing NumPy."""

    def pack_all(
        self, texts: list[str], gate: Gate | None = None, /
    ) -> tuple[bytearray, list[int]]:
        """Pack the texts end to end. Text n has the ids from bound n up to bound n + 1."""

    def count(self, text: str, gate: Gate | None = None, /) -> int: ...

    def count_each(self, texts: list[str], gate: Gate | None = None, /) -> list[int]: ...

    def locate(self, pack: bytearray, start: int, /) -> bytearray:
        """Return the characters that each id touches in the text that the ids spell.

        A span is two native 64-bit integers, counted from `start`.
        """

    def trace_back(self, spans: bytearray, changes: list[Change], /) -> None:
        """Turn spans in a step's output into spans in its input, in place.

        A span starts where its first character came from, and ends where its last one did.
        """

    def records(
        self,
        kind: type[Record],
        pack: bytearray,
        byte_spans: bytearray | None,
        character_spans: bytearray,
        /,
    ) -> list[Record]:
        """Make a named tuple of each id, its bytes and its two spans.

        Without `byte_spans`, the tokens' bytes lie end to end.
        """

    def decode_token(self, token_id: int, /) -> bytes: ...

    def decode_bytes(self, ids: Iterable[int], /) -> bytes: ...

    def decode(self, ids: Iterable[int], errors: str, /) -> str: ...

    def finder(self, strings: Collection[str], /) -> Finder: ...

    def doubtful_spans(self, quick_check: bytes, text: str, /) -> list[tuple[int, int]]:
        """Cover all that fails a quick check, with spans that can each be normalized alone."""

    def gate(
        self,
        steps: Sequence[Triggers],
        quick_check: bytes | None,
        apply_steps: ApplySteps,
        longest_plain_text: int,
        blank_prefix: BlankPrefix | None = None,
        /,
    ) -> Gate:
        """Text that passes the quick check, if there is one, needs no step that lacks triggers.

        `blank_prefix` stands for one more step, after all of `steps`.
        """


class TokenIndex(Protocol):
    """Finds the tokens of a file, as the file spells them. See formats/token_table.py."""

    @property
    def has_twins(self) -> bool:
        """Do two tokens have one spelling? Then the later one is found."""

    def place_of(self, token: bytes, /) -> int | None: ...

    def merge_ids(self, parts: bytes, /) -> tuple[bytes, bytes] | None:
        """Return the three ids of each merge, and for each token whether a merge uses it.

        `parts` are the left and the right token of each. Return None if anything is amiss.
        """


class PieceCounter(Protocol):
    """Counts how often each piece of a corpus occurs. One thread may use it at a time."""

    def add_texts(self, texts: Iterable[str], gate: Gate | None = None, /) -> None:
        """Split the texts, and count their pieces. Added tokens are left out."""

    def add(self, piece: bytes, count: int, /) -> None: ...

    def absorb(self, other: Self, times: int = 1, /) -> None:
        """Add another counter's pieces, as if its text had come so many times."""

    def total_bytes(self) -> int:
        """Return the total length of the pieces, each as often as it occurs."""

    def distinct_bytes(self) -> int:
        """Return the total length of the pieces, each taken once."""

    def items(self) -> list[tuple[bytes, int]]: ...


class Learner(Protocol):
    """Learns merges from counted pieces. A pair is two indexes into its growing list of tokens."""

    @property
    def token_count(self) -> int:
        """The length of the corpus in tokens, after the merges so far."""

    def best_pair(self) -> tuple[int, int] | None:
        """Return the pair to merge next, or None when each piece is a single token."""

    @property
    def best_count(self) -> int:
        """How often the pair that `best_pair` has just returned occurs."""

    def merge_pair(self, pair: tuple[int, int], /) -> bytes:
        """Make the best pair a new token everywhere, and return that token."""
