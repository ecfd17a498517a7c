"""The race of the merge algorithms. Each turns one piece into ids, with no splitting or cache."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import takewhile
from numbers import Integral
from operator import eq
from reprlib import repr as short_repr
from time import perf_counter
from typing import Any

from bpe import textbook
from bpe.base.real_tiktoken import real_encoding
from bpe.checking.race.backtracking import Backtracker
from bpe.checking.race.entries import Against, Function, choose, loaded, one_text
from bpe.checking.race.pieces import Pieces
from bpe.checking.race.referee import BUDGET, Referee
from bpe.checking.race.results import Race
from bpe.checking.race.worker import Clock, Prepare, Task
from bpe.core import Encoding
from bpe.engines import compiled
from bpe.engines.merge_lists import Merger, merge_rule
from bpe.formats.conversion import check_ranks_can_express
from bpe.spec.definition import Definition
from bpe.spec.vocabulary import Vocabulary
from bpe.text.splitting import Pattern

EncodePiece = Callable[[bytes], list[Any]]
SHOWN_TOKENS = 6


def race_merging(
    encoding: Encoding,
    texts: str | Iterable[str],
    *,
    against: Against = None,
    only: Collection[str] | None = None,
    budget: float = BUDGET,
    progress: bool = False,
    clock: Clock = perf_counter,
) -> Race:
    """Time each merge algorithm against the length of a piece, on the texts and on worst cases.

    `against` is a function of `(piece, ranks)` that returns ids or tokens, or a dict of such.
    """
    text = one_text(texts)
    vocabulary = encoding.definition.vocabulary
    contenders: dict[str, Prepare] = {
        name: partial(make, vocabulary) for name, make in OURS.items()
    }
    ours, theirs = choose(contenders, only, against, partial(_theirs, vocabulary))
    referee = Referee("piece bytes", partial(_find_fault, vocabulary), budget, clock)
    for name, reason in _obstacles(encoding, ours).items():
        referee.race.left_out[name] = reason
        del ours[name]
    pieces = Pieces(encoding, text)
    return referee.hold(ours, theirs, pieces.checks(), pieces.cases(), progress)


def _obstacles(encoding: Encoding, names: Collection[str]) -> dict[str, str]:
    """Say which of these contenders cannot follow the vocabulary's rules, and why."""
    obstacles, vocabulary = {}, encoding.definition.vocabulary
    if need_ranks := [name for name in ("rescan", "tiktoken") if name in names]:
        try:
            check_ranks_can_express(_merging_only(vocabulary, encoding.name))
        except ValueError as error:
            obstacles = dict.fromkeys(need_ranks, str(error))
    if "backtrack" in names and vocabulary.alphabet.by_characters:
        obstacles["backtrack"] = f"it starts from bytes, and {encoding.name} merges characters"
    return obstacles


def _merging_only(vocabulary: Vocabulary, name: str = "race") -> Definition:
    return Definition(name, vocabulary, Pattern.named("none"))


def _rescan(vocabulary: Vocabulary) -> EncodePiece:
    return partial(textbook.encode_piece, ranks=vocabulary.ids)


def _heap(vocabulary: Vocabulary) -> EncodePiece:
    return Merger(vocabulary).encode_piece


def _backtrack(vocabulary: Vocabulary) -> EncodePiece:
    ids = vocabulary.ids
    merge = Backtracker(ids, merge_rule(vocabulary)).merge
    return lambda piece: [ids[token] for token in merge(piece)]


def _cython(vocabulary: Vocabulary) -> EncodePiece:
    if not compiled.is_built():
        raise ValueError("it is not built")
    return compiled.make_engine(_merging_only(vocabulary)).encode_piece


def _tiktoken(vocabulary: Vocabulary) -> EncodePiece:
    return real_encoding("race", ".", vocabulary.ids, {})._encode_single_piece


OURS = {
    "rescan": _rescan,
    "heap": _heap,
    "backtrack": _backtrack,
    "cython": _cython,
    "tiktoken": _tiktoken,
}


def _theirs(vocabulary: Vocabulary, function: Function) -> EncodePiece:
    merge, ranks = loaded(function, "piece", "ranks"), dict(vocabulary.ids)

    def encode_piece(piece: bytes) -> Any:
        result = merge(piece, ranks)
        # A generator does its work only when it is read, and that belongs to its time.
        return list(result) if isinstance(result, Iterable) else result

    return encode_piece


def _find_fault(vocabulary: Vocabulary, task: Task, result: object) -> str | None:
    if not isinstance(result, list) or not all(isinstance(n, Integral | bytes) for n in result):
        return f"it returns {short_repr(result)}, which is no list of ids or of bytes"
    right: list[Any] = [vocabulary.tokens[token_id] for token_id in task.expected]
    if result in (task.expected, right):
        return None
    given = [vocabulary.tokens.get(token, token) for token in result]
    if given == right:  # two ids may have the same bytes
        given, right = result, task.expected
    same = len(list(takewhile(bool, map(eq, given, right))))
    shown = slice(same, same + SHOWN_TOKENS)
    place = f"after {same:,} right token{'s' * (same > 1)}, " if same else ""
    return f"{place}it gives {given[shown]} where {right[shown]} is right"
