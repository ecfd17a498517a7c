"""Ranks as a merge list, and a merge list as ranks, wherever that keeps every id.

Ranks let any two parts that spell a token merge, and a merge list only its own pairs. But only one
pair ever makes a given token, and `Merger.merge_alone` finds it.
"""

from itertools import chain, pairwise

from bpe.engines.merge_lists import Merger
from bpe.engines.unknown import name_of_unit
from bpe.spec.alphabet import character_length
from bpe.spec.definition import Definition
from bpe.spec.vocabulary import Vocabulary


def as_merge_list(vocabulary: Vocabulary) -> tuple[list[tuple[bytes, bytes]], bool]:
    """Return a merge list, and the whole-piece rule, that give a vocabulary's ids."""
    if vocabulary.merges is not None:
        places, whole_pieces = vocabulary.listed_pairs, vocabulary.whole_pieces
        pairs = sorted(places, key=places.__getitem__)
    else:
        pairs, whole_pieces = [], False
        for parts, last_pair in map(Merger(vocabulary).merge_alone, _longer_tokens(vocabulary)):
            if len(parts) == 1:
                pairs.append(last_pair)
            else:  # merging never reaches this token
                whole_pieces = vocabulary.whole_pieces
    if lacking := set(chain.from_iterable(pairs)) - vocabulary.ids.keys():
        raise ValueError(f"a merge needs {name_of_unit(min(lacking))}, which is no token")
    return pairs, whole_pieces


def check_ranks_can_express(definition: Definition) -> None:
    """Raise ValueError unless ranks, one regex and special tokens give the same results."""
    try:
        _check_needs_only_a_regex(definition)
        if definition.vocabulary.merges is not None:
            _check_same_as_ranks(definition.vocabulary)
    except ValueError as error:
        raise ValueError(f"ranks cannot express {definition.name}: {error}") from None


def _check_needs_only_a_regex(definition: Definition) -> None:
    alphabet = definition.vocabulary.alphabet
    if alphabet.by_characters:
        raise ValueError("it merges characters, not bytes")
    if alphabet.unknown_id is not None or alphabet.aside:
        raise ValueError("it has tokens that no text spells, such as an unknown token")
    _ = definition.pattern.regex  # it raises unless the pattern is one regex
    if steps := (*definition.before_split, *definition.after_decoding):
        raise ValueError(f"it {steps[0].description}")
    for token in definition.added_tokens:
        if not token.special:
            raise ValueError(f"its added token {token.text[:40]!r} is not special")
        for flag in ("lstrip", "rstrip", "single_word"):
            if getattr(token, flag):
                raise ValueError(f"its added token {token.text[:40]!r} has the flag {flag}")


def _check_same_as_ranks(vocabulary: Vocabulary) -> None:
    ids, merger = vocabulary.ids, Merger(vocabulary)
    places = []
    for token in _longer_tokens(vocabulary):
        parts, last_pair = merger.merge_alone(token)
        if len(parts) == 1:
            places.append((vocabulary.listed_pairs[last_pair], token))
        elif len(parts) == 2 or not vocabulary.whole_pieces:
            raise ValueError(
                f"its merge list leaves {token[:40]!r} in {len(parts)} parts, "
                f"where ranks would make it the token {ids[token]}"
            )
    for (_, earlier), (_, later) in pairwise(sorted(places)):
        if ids[earlier] > ids[later]:
            raise ValueError(
                f"its merge list makes {earlier[:40]!r} (id {ids[earlier]}) before "
                f"{later[:40]!r} (id {ids[later]}), where ranks merge in the order of the ids"
            )


def _longer_tokens(vocabulary: Vocabulary) -> list[bytes]:
    """Return the tokens that are no single byte or character. Ranks give their order."""
    tokens = [token for token in vocabulary.ids if len(token) > 1]
    if vocabulary.alphabet.by_characters:
        tokens = [token for token in tokens if len(token) > character_length(token[0])]
    if vocabulary.ranks is not None:
        rank_of = vocabulary.rank_of_token
        tokens.sort(key=rank_of.__getitem__)
        for one, other in pairwise(tokens):
            if rank_of[one] == rank_of[other]:
                raise ValueError(
                    f"{one[:40]!r} and {other[:40]!r} have one score, which no merge list can say"
                )
    return tokens
