"""Train a vocabulary: count the pieces of a corpus, then learn merges from the counts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Unpack

from bpe.base.claims import job
from bpe.base.lazy import LazyModule
from bpe.corpus.documents import Reading
from bpe.corpus.folders import files_with_warning
from bpe.corpus.in_memory import Text, Texts
from bpe.training.held_out import read_files
from bpe.training.learning import TrainedEncoding, learn
from bpe.training.mixture import check_has_text
from bpe.training.pieces import count_given_pieces, count_in_files, count_in_texts
from bpe.training.plan import Options, Plan

if TYPE_CHECKING:
    from concurrent import futures
else:
    futures = LazyModule("concurrent.futures")

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
Counts = Mapping[str, int] | Mapping[bytes, int]


def train(
    texts: Texts | Iterable[Texts] | Mapping[str, Texts],
    vocab_size: int | None = None,
    pattern: str | None = None,
    special_tokens: Iterable[str] = (),
    ties: str = "ids",
    *,
    held_out: Texts | Mapping[str, Texts] | None = None,
    **options: Unpack[Options],
) -> TrainedEncoding:
    """Learn a vocabulary of `vocab_size` tokens, special ones included, from one or many texts.

    The texts may be bytes. `pattern` is "cl100k" (the default), "gpt2", "o200k", "none" or a regex.
    With `weights`, each item of `texts` is a source, which gets that share of the corpus whatever
    its size.

    >>> enc = train("aaabdaaabac", 259)
    >>> enc.decode_tokens_bytes([256, 257, 258])
    [b'aa', b'ab', b'aaab']
    >>> train([["ab"] * 9, ["xy"]], 257, weights=[30, 70]).decode([256])
    'xy'
    """
    with job():
        plan = Plan(vocab_size, pattern, special_tokens, ties, **options)
        sources = [
            (name, partial(count_in_texts, plan, source)) for name, source in _sources(plan, texts)
        ]
        return learn(plan, sources, _held_out_texts(held_out))


def train_files(
    paths: Paths | Iterable[Paths] | Mapping[str, Paths],
    vocab_size: int | None = None,
    pattern: str | None = None,
    special_tokens: Iterable[str] = (),
    ties: str = "ids",
    *,
    held_out: Paths | Mapping[str, Paths] | None = None,
    executor: futures.Executor | None = None,
    field: str | None = None,
    format: str | None = None,
    charset: str = "utf-8-sig",
    **options: Unpack[Options],
) -> TrainedEncoding:
    """Like `train`, on files and folders. With an `executor`, its workers read and count them."""
    with job():
        plan = Plan(vocab_size, pattern, special_tokens, ties, **options)
        reading = Reading(charset, field, format)
        sources, trained_on = [], []
        for name, source in _sources(plan, paths, are_paths=True):
            trained_on += (files := files_with_warning(source, reading))
            check_has_text(name, bool(files) or plan.weights is None)
            sources.append((name, partial(count_in_files, plan, files, reading, executor)))
        held_out_texts = {}
        for name, source in _named(() if held_out is None else held_out, are_paths=True):
            files = files_with_warning(source, reading)
            held_out_texts[name] = read_files(files, reading, trained_on)
        return learn(plan, sources, held_out_texts)


def train_from_counts(
    counts: Counts | Iterable[Counts] | Mapping[str, Counts],
    vocab_size: int | None = None,
    pattern: str | None = None,
    special_tokens: Iterable[str] = (),
    ties: str = "ids",
    *,
    held_out: Texts | Mapping[str, Texts] | None = None,
    **options: Unpack[Options],
) -> TrainedEncoding:
    """Like `train`, on pieces that are already split and counted.

    >>> train_from_counts({"ee": 2**31, "xy": 5}, 257).decode([256])
    'ee'
    """
    with job():
        plan = Plan(vocab_size, pattern, special_tokens, ties, **options)
        sources = []
        for name, source in _sources(plan, counts):
            if not hasattr(source, "items"):
                raise TypeError(f"expected pieces with their counts, got {type(source).__name__}")
            sources.append((name, partial(count_given_pieces, plan, source)))
        return learn(plan, sources, _held_out_texts(held_out))


def _sources(plan: Plan, corpus: Any, are_paths: bool = False) -> list[tuple[str, Any]]:
    if plan.weights is None:
        return [("corpus", corpus)]
    if isinstance(corpus, set | frozenset):
        raise TypeError("a set has no order for the weights to follow; put the sources in a list")
    return _named(corpus, are_paths)


def _named(items: Any, are_paths: bool) -> list[tuple[str, Any]]:
    """Give each item a name: its key, or else its path, or else its number."""
    if isinstance(items, Mapping):
        return [(str(name), item) for name, item in items.items()]
    return [
        (fspath(item) if are_paths and isinstance(item, str | PathLike) else f"source {n}", item)
        for n, item in enumerate([items] if isinstance(items, Text | PathLike) else items, 1)
    ]


def _held_out_texts(given: Texts | Mapping[str, Texts] | None) -> dict[str, list[Text]]:
    if given is None:
        return {}
    named = given if isinstance(given, Mapping) else {"held-out text": given}
    return {
        str(name): [each] if isinstance(each, Text) else [*each] for name, each in named.items()
    }
