"""The compiled engine. Its source is in fastpath/; bpe._avx2 is a second build of the same."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from io import BufferedIOBase

from bpe.engines import interface
from bpe.engines.splitters import FlatPasses
from bpe.spec.vocabulary import Vocabulary
from bpe.text.cut_table import CutTable
from bpe.text.shapes import Shape

class Splitter:
    def use_shape(
        self,
        shape: Shape,
        starts: tuple[int, ...],
        categories: list[str],
        whitespace: str,
        han: Sequence[tuple[int, int]],
    ) -> None: ...
    def use_automaton(self, cuts: CutTable, steps: list[FlatPasses]) -> None: ...

def next_cut(table: CutTable, text: str, start: int, stop: int) -> int | None: ...

# These are classes. Typed as functions, they need not repeat the methods of their interfaces.
def Engine(
    vocabulary: Vocabulary,
    splitter: Splitter | None,
    split_otherwise: Callable[[str], list[str]],
    token_bytes: Callable[[int], bytes],
    drop_unknown: Callable[[bytes, bytes], bytes],
    cache_entries: int | None = None,
) -> interface.Engine: ...
def PieceCounter(
    splitter: Splitter | None, split_otherwise: Callable[[str], list[str]]
) -> interface.PieceCounter: ...
def Learner(
    pieces: interface.PieceCounter | Iterable[tuple[Sequence[int], int]],
    tokens: Sequence[bytes],
    ties: str,
    max_token_length: int,
    merges: int,
) -> interface.Learner: ...
def TokenIndex(joined: bytes, ids: array[int]) -> interface.TokenIndex: ...
def unpack_json(
    data: bytes, start: int, item: bytes, closing: bytes
) -> tuple[bytes, bytes, int] | None: ...
def read_bytes(file: BufferedIOBase, size: int) -> bytes: ...
def bounds_of(joined: bytes) -> bytes: ...
def unspell_all(joined: bytes, alphabet: str) -> tuple[bytes, bytes] | None: ...
def list_tokens(
    vocabulary: Vocabulary, ids: array[int], item: bytes, spellings: list[bytes]
) -> bytes: ...
def sort_scores(scores: Sequence[float], order: array[int], ranks: array[int]) -> list[int]: ...
def survey_map(
    units: array[int], replacements: bytes, most_work: int, longest_rule: int
) -> list[str] | None: ...
def unpack_pieces(file: bytes) -> tuple[bytearray, bytearray, bytearray, int]: ...
def unpack_strings(block: bytes, most: int) -> tuple[bytes, int, int]: ...
def are_rising(numbers: array[int]) -> bool: ...
def unpack_rank_file(file: bytes, bounds_array: array[int], id_array: array[int]) -> bytes: ...
