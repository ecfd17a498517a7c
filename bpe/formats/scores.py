"""SentencePiece's scores as ranks. The pair that spells the token with the highest merges first."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import isnan

from bpe.engines import compiled
from bpe.spec.vocabulary import Numbers, Vocabulary


def ranked_by_scores(vocabulary: Vocabulary, scores: Sequence[float]) -> Vocabulary:
    """Return a copy with ranks. There is a score for each token, in order of id.

    >>> toy = Vocabulary.from_ids({b"ab": 0, b"bc": 1, b"cd": 2, b"de": 3})
    >>> ranked_by_scores(toy, [-5, -1, -5, -9]).ranks.tolist()
    [1, 0, 1, 3]
    """
    has_nan = isnan(sum(scores)) and any(map(isnan, scores))  # the sum is quicker to ask
    if len(scores) != len(vocabulary) or has_nan:
        raise ValueError("each token needs a score that is a number")
    order, ranks = (array("I", [0]) * len(scores) for _ in range(2))
    sort = compiled.native.sort_scores if compiled.is_built() else sort_scores
    for first, stop in _runs_of_equals(sort(scores, order, ranks)):
        _rank_equals(vocabulary, order[first:stop], first, ranks)
    return vocabulary.replace(ranks=ranks)


def sort_scores(scores: Sequence[float], order: Numbers, ranks: Numbers) -> list[int]:
    """Fill in each rank's place and each place's rank. Return the ranks that tie with the next."""
    for rank, place in enumerate(sorted(range(len(scores)), key=scores.__getitem__, reverse=True)):
        order[rank], ranks[place] = place, rank
    return [n for n, (one, other) in enumerate(pairwise(order)) if scores[one] == scores[other]]


def _runs_of_equals(tied: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for n in tied:
        if runs and runs[-1][1] == n + 1:
            runs[-1][1] += 1
        else:
            runs.append([n, n + 2])
    return runs


def _rank_equals(vocabulary: Vocabulary, places: Numbers, first: int, ranks: Numbers) -> None:
    """Equal scores share a rank, unless no text could tell. Merge lists can hold no tie."""
    merged = {
        token: place
        for place in places
        if (token := vocabulary.token_at(place)) and vocabulary.is_merged_at(place)
    }
    if _are_runs_of_spaces(vocabulary, sorted(merged)):
        # A run of spaces grows from the left either way, if the longer token goes first.
        for rank, token in enumerate(sorted(merged, reverse=True), first):
            ranks[merged[token]] = rank
    else:
        for place in merged.values():
            ranks[place] = first


def _are_runs_of_spaces(vocabulary: Vocabulary, tokens: list[bytes]) -> bool:
    """Are these two spaces, three and so on, and has no other token two in a row? So in Llama 2.

    The longest may skip a length, as Mistral's does: it then grows by a pair, also from the left.
    """
    lengths, usual = list(map(len, tokens)), list(range(2, len(tokens) + 2))
    if not tokens or b"".join(tokens).strip(b" "):
        return False
    if lengths not in (usual, [*usual[:-1], usual[-1] + 1]) or lengths[0] != 2:
        return False
    # A search of all the bytes at once also finds two spaces that lie in neighbouring tokens.
    bounds, pairs = vocabulary.bounds, re.finditer(b" (?= )", vocabulary.blob)
    found = ((bisect_right(bounds, pair.start()) - 1, pair.end()) for pair in pairs)
    places = {place for place, middle in found if middle < bounds[place + 1]}
    return len({vocabulary.id_list[n] for n in places} - vocabulary.alphabet.aside) == len(tokens)
