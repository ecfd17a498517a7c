"""BPE over characters with scores, on both engines, against the naive way to do it."""

import random
from itertools import pairwise, product

import pytest

from bpe import Encoding
from bpe.engines import reference
from bpe.formats.conversion import as_merge_list
from bpe.formats.scores import ranked_by_scores
from bpe.formats.token_table import TokenTable, join
from bpe.spec.alphabet import Alphabet
from bpe.spec.definition import Definition
from bpe.spec.vocabulary import Numbers
from bpe.text.splitting import Pattern

pytestmark = pytest.mark.compiled
CHARACTERS = " aé世界🦊"


def with_scores(scores, engine=None):
    tokens = [*(f"<0x{byte:02X}>" for byte in range(256)), *scores]
    table = TokenTable(join(tokens), Numbers("I", range(len(tokens))))
    vocabulary = table.as_characters(Alphabet(byte_ids=table.byte_ids()))
    vocabulary = ranked_by_scores(vocabulary, [0] * 256 + list(scores.values()))
    return Encoding.from_definition(Definition("", vocabulary, Pattern.named("none")), engine)


def naive(text, scores):
    parts = list(text)
    while offers := [
        (-scores[left + right], at)
        for at, (left, right) in enumerate(pairwise(parts))
        if left + right in scores
    ]:
        _, at = min(offers)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    ids = {token: n for n, token in enumerate(scores, 256)}
    return [n for part in parts for n in ([ids[part]] if part in ids else part.encode())]


@pytest.mark.parametrize("distinct_scores", [1, 3, 10**9])
def test_any_scores(distinct_scores, engine, build):
    """Scores may tie, and a token may hold a character that is no token."""
    rng = random.Random(distinct_scores)
    for _ in range(12):
        tokens = rng.sample(CHARACTERS, 5)
        tokens += ["".join(rng.choices(CHARACTERS, k=rng.randint(2, 4))) for _ in range(80)]
        scores = {token: -rng.randrange(distinct_scores) for token in tokens}
        encoding = with_scores(scores, engine)
        for length in [*range(1, 20), 400]:
            text = "".join(rng.choices([*CHARACTERS * 6, "z", "丕", "🦋"], k=length))
            assert encoding.encode(text) == naive(text, scores), (text, scores)


def test_bytes_that_are_no_text_merge_alike_on_both_engines():
    scores = {"a": 0, "世": 0, "a世": -1, "世世": -2, "🦊a": -3}
    engines = [with_scores(scores, engine).pipeline().engine for engine in ("python", "cython")]
    for parts in product([b"a", b"\xe4", b"\xb8", b"\x96", b"\xff", "🦊".encode()], repeat=4):
        piece = b"".join(parts)
        assert engines[0].merge(piece) == engines[1].merge(piece)
        assert engines[1].decode_bytes(engines[1].merge(piece)) == piece


def test_runs_of_spaces_with_one_score_can_be_a_merge_list(engine):
    scores = {" ": 0, "a": 0, " a": -1, "aa": -2} | {" " * n: -1e9 for n in range(2, 6)}
    encoding = with_scores(scores, engine)
    for parts in product(["a", " ", "   "], repeat=5):
        assert encoding.encode("".join(parts)) == naive("".join(parts), scores)
    assert encoding.merges()[2:] == [(b" " * n, b" ") for n in (4, 3, 2, 1)]


@pytest.mark.parametrize("lengths", [(2, 4), (2, 3, 5), (2, 3, 4, 6)])
def test_the_longest_run_may_skip_a_length(lengths, engine):
    scores = {" ": 0, "a": 0, " a": -1} | {" " * n: -1e9 for n in lengths}
    encoding = with_scores(scores, engine)
    rank_of = {pair: rank for rank, pair in enumerate(encoding.merges())}
    for text in (f"a{' ' * n}{end}" for n in range(30) for end in ("", "a")):
        by_list = reference.merge(text.encode(), lambda *pair: rank_of.get(pair))
        assert encoding.encode(text) == naive(text, scores)
        assert encoding.decode_tokens_bytes(naive(text, scores)) == by_list


@pytest.mark.parametrize("tied", [["ab", "ba"], ["  ", "     "], ["  ", "   ", "a  "]])
def test_other_ties_cannot(tied):
    scores = {" ": 0, "a": 0, "b": 0} | dict.fromkeys(tied[:2], -1) | dict.fromkeys(tied[2:], -2)
    with pytest.raises(ValueError, match="have one score"):
        as_merge_list(with_scores(scores).definition.vocabulary)
