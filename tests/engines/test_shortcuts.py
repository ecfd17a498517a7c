"""Each shortcut of the compiled engine against the reference, on both builds."""

import random
from array import array

import pytest

import bpe
from bpe.catalog import local_copies
from bpe.engines import behaviors, compiled, make_engine
from bpe.formats import rank_lines
from bpe.runtime.safe_cuts import Cutter
from bpe.spec.added_tokens import specials
from bpe.spec.definition import Definition
from bpe.spec.vocabulary import Vocabulary
from bpe.text.shapes import KNOWN_SHAPES
from bpe.text.splitting import Pattern
from bpe.training.plan import byte_vocabulary
from tests.support.samples import ENGLISH, FRAGMENTS, MIXED, bytes_plus, random_ranks, random_text

pytestmark = [
    pytest.mark.usefixtures("vocabularies"),
    pytest.mark.usefixtures("build"),
    pytest.mark.compiled,
]
BYTES = bytes_plus().definition.vocabulary
PATTERNS = [Pattern.of(*steps) for steps in KNOWN_SHAPES]
every_pattern = pytest.mark.parametrize("pattern", PATTERNS, ids=range(len(PATTERNS)))
WINDOW = 8192


def engines(definition, cache_entries=None):
    return compiled.make_engine(definition, cache_entries), make_engine("python", definition)


def random_vocabulary(rng, alphabet):
    """Ranks, or a merge list with some of the ways to spell each token, in any order."""
    ids = random_ranks(rng, alphabet)
    if rng.random() < 0.5:
        return Vocabulary.from_ids(ids)
    splits = [(token[:n], token[n:], token) for token in ids for n in range(1, len(token))]
    merges = [parts for parts in splits if set(parts) <= ids.keys() and rng.random() < 0.8]
    if rng.random() < 0.5:
        rng.shuffle(merges)
    flat = array("I", [ids[part] for parts in merges for part in parts])
    return Vocabulary.from_ids(ids, flat, whole_pieces=rng.random() < 0.5)


@every_pattern
def test_splitter_on_random_text(pattern):
    fast, slow = engines(Definition("bytes", BYTES, pattern))
    rng = random.Random(1)
    for length in [*range(1, 140), *[200] * 150, *[3 * WINDOW] * 2]:
        text = random_text(rng, length)
        assert fast.split(text) == slow.split(text)


@every_pattern
def test_splitter_across_the_ends_of_blocks_and_windows(pattern):
    fast, slow = engines(Definition("bytes", BYTES, pattern))
    hard = ["a'll's're", "世AB c世ABc", ".\n//\u0301.\u0301\n/", "\n  \n  x\n  ", "1234567", ".aé"]
    for phrase in hard:
        for edge in (64, WINDOW):
            for shift in range(len(phrase) + 2):
                text = ("x " * edge)[: edge - shift] + phrase
                assert fast.split(text) == slow.split(text)


@pytest.mark.mostly_python
@every_pattern
def test_pieces_longer_than_a_window(pattern):
    fast, slow = engines(Definition("bytes", BYTES, pattern))
    for run in "a", "A", " ", "\n", "7", ".", "\u0301", "\0":
        text = f"x\n世{run * (WINDOW + 1)}\n{run * WINDOW}a"
        assert fast.split(text) == slow.split(text)


@pytest.mark.mostly_python
@every_pattern
def test_safe_cuts_change_no_piece(pattern):
    rng, cutter, cuts = (
        random.Random(2),
        Cutter((Definition("", byte_vocabulary(), pattern), ())),
        0,
    )
    for _ in range(120):
        text = random_text(rng, 40)
        for cut in {cutter.next_cut(text, start) for start in range(len(text))} - {None}:
            halves = behaviors.split(text[:cut], pattern) + behaviors.split(text[cut:], pattern)
            assert halves == behaviors.split(text, pattern)
            cuts += 1
    assert cuts > 50


@pytest.mark.parametrize("cache_entries", [None, 2, 32])
@pytest.mark.parametrize("alphabet", ["ab", "ab c", "世界丗 a", "あい、é🦊", "\0a\x7f"])
def test_random_vocabularies(alphabet, cache_entries):
    for seed in range(40):
        rng = random.Random(seed)
        vocabulary = random_vocabulary(rng, alphabet)
        pattern = Pattern.named(rng.choice(["gpt2", "cl100k", "o200k", "none"]))
        fast, slow = engines(Definition("random", vocabulary, pattern), cache_entries)
        texts = ["".join(rng.choices(alphabet, k=n)) for n in (0, 1, 2, 4, 9, 30, 300)]
        texts += [token.decode(errors="ignore") for token in vocabulary.ids]
        texts += [text + rng.choice(alphabet) for text in texts]
        expected = list(map(slow.encode, texts))
        for _ in range(2):  # the second pass meets the cache
            rows = list(fast.encode_all(texts))
            assert list(map(fast.encode, texts)) == expected == rows
        assert fast.count_each(texts) == list(map(len, expected))
        assert [fast.decode(ids, "strict") for ids in expected] == texts


@pytest.mark.parametrize("alphabet", ["a", "ab", "abc"])
def test_piece_lengths_around_each_threshold(alphabet):
    lengths = [*range(70), 127, 128, 129, 511, 512, 513, 1023, 1025, 3000]
    for seed in range(12):
        rng = random.Random(seed)
        definition = Definition("random", random_vocabulary(rng, alphabet), Pattern.named("gpt2"))
        fast, slow = engines(definition)
        for length in lengths:
            text = "".join(rng.choices(alphabet, k=length))
            assert fast.encode(text) == fast.encode(text) == slow.encode(text)
            assert fast.merge(text.encode()) == slow.merge(text.encode())
            assert fast.encode_piece(text.encode()) == slow.encode_piece(text.encode())


def test_a_merge_that_changes_all_before_it():
    """The last pair merges first, and each pair before it waits for the one after."""
    alphabet = [bytes([high, low]) for high in range(128, 256) for low in range(8)]
    chain = b"".join(alphabet)
    pairs = [alphabet[n] + alphabet[n + 1] for n in reversed(range(len(alphabet) - 1))]
    fast, slow = engines(bytes_plus(*alphabet, *pairs).definition)
    for end in (len(chain), len(chain) - 2):
        assert fast.merge(chain[:end]) == slow.merge(chain[:end])


def test_long_tokens_reached_and_unreached():
    doubled = ["a" * 2**n for n in range(1, 11)]
    fast, slow = engines(bytes_plus(*doubled, "b" * 16, "b" * 700, "世" * 30).definition)
    for text in ("a" * 20_001, "b" * 16, "b" * 700, "b" * 701, "世" * 30, "世" * 31):
        assert fast.encode(text) == fast.encode(text) == slow.encode(text)
        assert fast.decode(slow.encode(text), "strict") == text


def test_the_whole_piece_rule_does_not_hold_between_seams():
    fast, slow = engines(bytes_plus("世界", pattern="cl100k").definition)
    for text in ("世界", "あ世界あ", "世界", "世界あ、世界", "あ世界"):
        assert fast.encode(text) == slow.encode(text)
    assert fast.encode("世界") == [256]


def test_a_token_across_a_space_at_each_place_of_a_block():
    tokens = "of", " t", " th", " the", "of the", "whole only"
    fast, slow = engines(bytes_plus(*tokens, pattern=r"[^.]+|\.").definition)
    for lead in ("x" * n for n in range(130)):
        for text in (f"{lead}of the of a", f"{lead}.whole only", f"{lead} whole only"):
            assert fast.encode(text) == slow.encode(text)
        assert 260 in fast.encode(f"{lead}of the")


@pytest.mark.parametrize("name", ["gpt2", "o200k_base"])
def test_a_tiny_cache_on_real_text(name):
    fast, slow = engines(bpe.get_encoding(name).definition, 64)
    text = ENGLISH[:40_000] + MIXED * 30
    assert fast.encode(text) == slow.encode(text)


def test_text_that_ends_with_its_buffer():
    """Under AddressSanitizer, this also shows that nothing is read past the end."""
    fast, slow = engines(bpe.get_encoding("cl100k_base").definition)
    for last in ("a", "'", "'l", "é", "世", "🦊"):
        for length in [*range(66), 126, 127, 128, 600]:
            text = ("so it " * 100)[:length] + last
            assert fast.encode(text) == slow.encode(text)


def test_the_gate_lets_no_token_and_no_surrogate_through():
    rng, passed = random.Random(3), 0
    for _ in range(300):
        tokens = {"".join(rng.choices(FRAGMENTS, k=rng.randint(1, 3))) for _ in range(3)}
        definition = Definition("x", BYTES, PATTERNS[0], specials(dict.fromkeys(tokens, 256)))
        gate = compiled.make_engine(definition).gate([dict.fromkeys(tokens)], None, list, 1000)
        is_plain = gate.is_plain
        text = random_text(rng, rng.randint(0, 90))
        at = rng.randint(0, len(text))
        for planted in (*tokens, "\ud800", "\udfff"):
            assert not is_plain(text[:at] + planted + text[at:])
        passed += is_plain(text)
    assert passed > 200


def test_the_unpacker_agrees_with_the_checking_reader():
    data = local_copies.find_rank_file("p50k_base", [])
    assert compiled.unpack_rank_file(data).ids == rank_lines.parse(data, "p50k")


@pytest.mark.parametrize("seed", range(20))
def test_finding_a_token_among_ids_with_gaps(seed):
    rng = random.Random(seed)
    ids = sorted(rng.sample(range(5, rng.choice([262, 270, 600])), 256))
    ids[-1] = rng.choice([ids[-1], 2**29])
    tokens = {token_id: bytes([byte]) for byte, token_id in enumerate(ids)}
    ranks = {token: token_id for token_id, token in tokens.items()}
    enc = bpe.Encoding("gaps", pat_str=".", mergeable_ranks=ranks, special_tokens={})
    assert enc.decode_tokens_bytes(ids) == list(tokens.values())
    for missing in set(range(610)) - set(ids):
        with pytest.raises(KeyError):
            enc.decode_single_token_bytes(missing)


@every_pattern
@pytest.mark.parametrize("wider", ["", "я", "日", "😀"])
def test_a_few_accents_in_a_block(pattern, wider):
    rng = random.Random(0)
    fast, reference = engines(Definition("bytes", BYTES, pattern, ()))
    for accents in range(12):
        for length in (63, 64, 65, 128, 150):
            characters = rng.choices("ab .1", k=length)
            for place in rng.sample([*range(10), *range(52, 63), length - 1], accents):
                characters[place] = rng.choice("éß×\xa0" + "\u07ff" * bool(wider))
            text = "".join(characters) + " " + wider
            assert fast.split(text) == reference.split(text)
            assert fast.encode(text) == list(map(BYTES.ids.get, map(int.to_bytes, text.encode())))
