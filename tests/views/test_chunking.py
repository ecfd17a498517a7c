import json
import os
import random
from bisect import bisect_left, bisect_right
from functools import cache
from itertools import pairwise, repeat
from pathlib import Path

import pytest
import regex

import bpe
import bpe.views.fitting
from bpe.runtime.pipeline import Pipeline
from bpe.spec.added_tokens import AddedToken
from bpe.spec.definition import Definition
from bpe.text.boundaries import Kind
from bpe.text.graphemes import grapheme_start
from bpe.text.normalizers import NormalForm
from bpe.text.prefixes import PrefixSpace
from bpe.text.splitting import Pattern
from bpe.views.chunking import Chunker
from bpe.views.spans import Locator
from bpe.views.truncating import keep_end, keep_start
from tests.support.samples import ENGLISH, JAPANESE, MIXED, bytes_plus, random_text

pytestmark = pytest.mark.usefixtures("vocabularies")

VARIANTS = {
    "plain": {},
    "one piece": {"pattern": Pattern.named("none")},
    "own pattern": {"pattern": Pattern.of(r"\S+\s?")},
    "normalizer": {"before_split": (NormalForm("NFKC"),)},
    "prefix space": {"pattern": Pattern.named("gpt2"), "before_split": (PrefixSpace(),)},
    "added tokens": {
        "added_tokens": [
            AddedToken("the the", 200_000, special=False),
            AddedToken("...", 200_001, special=False, lstrip=True, rstrip=True),
        ]
    },
}


FAMILY = "👨\u200d👩\u200d👧"
CLUSTERS = ["🇯🇵", "🇹", FAMILY, "か\u3099", "\r\n", "क्षि", "!\ufe0f", "。", "\n```\n", "\n# "]


@pytest.fixture
def cl100k():
    """Cutting is the same code over both engines, so most tests take the quick one."""
    return bpe.get_encoding("cl100k_base")


@cache
def variant_of(name, engine):
    cl100k = bpe.get_encoding("cl100k_base").definition
    parts = {"vocabulary": cl100k.vocabulary, "pattern": cl100k.pattern}
    return bpe.Encoding.from_definition(Definition("x", **parts | VARIANTS[name]), engine)


def grapheme_edges(text):
    return [0, *(grapheme.end() for grapheme in regex.finditer(r"\X", text))]


def mixed_text(rng, length):
    parts = [random_text(rng, rng.choice([9, length])).replace("$", "\udc80") for _ in range(3)]
    parts += [rng.choice(CLUSTERS) * rng.choice([1, 3, 9]) for _ in range(4)]
    return "".join(rng.sample(parts, len(parts)))


def in_blocks(text, size):
    return ["", *(text[n : n + size] for n in range(0, len(text), size)), ""]


def check_cut(encoding, text, edges, cut, limit):
    """A cut may lie within a grapheme only if that is over the limit on its own."""
    after = bisect_left(edges, cut)
    assert edges[after] == cut or encoding.count(text[edges[after - 1] : edges[after]]) > limit


def check_chunks(encoding, text, limit, overlap, at, block_size=999):
    chunks = list(Chunker(encoding.pipeline(), in_blocks(text, block_size), limit, overlap, at))
    assert [chunk.text for chunk in chunks] == list(encoding.chunks(text, limit, overlap, at))
    assert (chunks[0].start, chunks[-1].end) == (0, len(text))
    edges = grapheme_edges(text)
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end]
        assert chunk.tokens == len(encoding.encode_ordinary(chunk.text)) <= limit
        check_cut(encoding, text, edges, chunk.start, limit)
        check_cut(encoding, text, edges, chunk.end, limit)
    for one, other in pairwise(chunks):
        assert one.start < other.start <= one.end < other.end
        assert encoding.count(text[other.start : one.end]) <= overlap
        if at == "character":
            assert encoding.count(text[one.start : edges[bisect_right(edges, one.end)]]) > limit


def check_truncation(encoding, text, limit, block_size=999):
    edges, pipeline = grapheme_edges(text), encoding.pipeline()
    start = keep_start(pipeline, in_blocks(text, block_size), limit)
    end = keep_end(pipeline, in_blocks(text, block_size), limit)
    assert (start.start, end.end) == (0, len(text))
    assert start.text == encoding.truncate(text, limit)
    assert end.text == encoding.truncate(text, limit, keep="end")
    for kept in (start, end):
        assert kept.text == text[kept.start : kept.end] != ""
        assert kept.tokens == len(encoding.encode_ordinary(kept.text)) <= limit
    check_cut(encoding, text, edges, start.end, limit)
    check_cut(encoding, text, edges, end.start, limit)
    if start.text != text:
        assert encoding.count(text[: edges[bisect_right(edges, start.end)]]) > limit
    if end.text != text:
        assert encoding.count(text[edges[bisect_left(edges, end.start) - 1] :]) > limit


def test_a_character_is_never_cut(cl100k):
    assert [cl100k.truncate("a🦊b", n) for n in range(1, 7)] == ["a"] * 3 + ["a🦊", "a🦊b", "a🦊b"]
    assert list(cl100k.chunks("a🦊b", 3)) == ["a", "🦊", "b"]
    assert cl100k.truncate("", 1) == "" and list(cl100k.chunks("", 1)) == []


@pytest.mark.parametrize("at", ["sentence", "character"])
def test_what_looks_like_one_character_stays_whole(at):
    o200k = bpe.get_encoding("o200k_base")
    assert o200k.truncate("ok 🇯🇵", 3) == "ok "
    assert o200k.truncate("🇯🇵🇹🇼 ok", 7, keep="end") == "🇹🇼 ok"
    for grapheme in (FAMILY, "か\u3099", "🇯🇵", "x\u0301\u0323"):
        limit = 2 * o200k.count(grapheme) - 1
        assert list(o200k.chunks(grapheme * 5, limit, at=at)) == [grapheme] * 5
    assert list(bytes_plus().chunks("abc\r\nde", 4, at=at)) == ["abc", "\r\nde"]


def test_a_grapheme_over_the_limit_is_cut_but_its_neighbours_are_not():
    one_a_byte = bytes_plus()
    assert list(one_a_byte.chunks(f"a{FAMILY}", 7)) == ["a", "👨\u200d", "👩\u200d", "👧"]
    assert one_a_byte.truncate(FAMILY, 7, keep="end") == "\u200d👧"
    knows_taiwan = bytes_plus("🇹🇼", "🇵🇹")
    assert list(knows_taiwan.chunks("🇯🇵" + "🇹🇼" * 3, 4)) == ["🇯", "🇵", "🇹🇼"] + ["🇹🇼"] * 2


def test_the_start_of_a_grapheme_is_that_of_a_whole_search():
    rng = random.Random(0)
    characters = "a \r\n🇯🇵👨\u200d\u0301\ufe0f🏽क्ष\u0600각\u1100\u1161\u11a8"
    for _ in range(1500):
        text = "".join(rng.choices(rng.sample(characters, rng.choice([2, 3, 5, 12])), k=20))
        edges, at = grapheme_edges(text), rng.randrange(21)
        assert grapheme_start(text, at) == edges[bisect_right(edges, at) - 1]


def test_surrogates_stay_as_they_were_given(cl100k):
    assert list(cl100k.chunks("a\ud83e\udd8ab\udc80", 3)) == ["a", "\ud83e\udd8a", "b\udc80"]
    assert set(cl100k.chunks("\ud83e\udd8a" * 9, 8, overlap=4)) == {"\ud83e\udd8a" * 2}


def test_a_limit_too_small_for_one_character(cl100k):
    with pytest.raises(ValueError, match=r"too small for .* '🦊' at offset 0, which takes 3"):
        cl100k.truncate("🦊", 2)
    with pytest.raises(ValueError, match="'🦊' at offset 1"):
        cl100k.truncate("a🦊", 2, keep="end")
    with pytest.raises(ValueError, match="at offset 2"):
        list(cl100k.chunks("ab🦊", 2, overlap=1))


@pytest.mark.parametrize("limits", [(0, 0), (-1, 0), (5, 5), (5, -1)])
def test_bad_limits_are_refused_at_the_call(cl100k, limits):
    with pytest.raises(ValueError, match="must be"):
        cl100k.chunks("text", *limits)


def test_unknown_choices_are_refused_at_the_call(cl100k):
    with pytest.raises(ValueError, match="'sentence' or 'character', not 'word'"):
        cl100k.chunks("text", 5, at="word")
    with pytest.raises(ValueError, match="'start' or 'end', not 'middle'"):
        cl100k.truncate("text", 5, keep="middle")


@pytest.mark.parametrize("arguments", [(b"text", 5), (None, 5), ("text", 2.5)])
def test_wrong_types(cl100k, arguments):
    with pytest.raises(TypeError):
        cl100k.truncate(*arguments)


def test_text_that_fits_is_whole_even_if_its_start_does_not_fit(engine):
    encoding = bytes_plus("世界", "x" * 900, engine=engine)
    assert encoding.truncate("世界", 1) == "世界"
    assert encoding.truncate("x" * 900, 1) == "x" * 900
    assert encoding.truncate("x" * 900, 1, keep="end") == "x" * 900
    assert list(encoding.chunks("x" * 900, 1)) == ["x" * 900]


def test_truncation_keeps_what_tiktoken_would_keep(cl100k):
    oracle, text = cl100k.to_tiktoken(), MIXED + JAPANESE + ENGLISH[:2000]
    ids, edges = oracle.encode(text), grapheme_edges(text)
    for limit in range(1, len(ids) + 2, 3):
        kept = cl100k.truncate(text, limit)
        assert text.startswith(kept) and len(oracle.encode(kept)) <= limit
        theirs = oracle.decode(ids[:limit], errors="ignore")
        assert len(kept) >= edges[bisect_right(edges, len(theirs)) - 1]


@pytest.mark.parametrize("name", VARIANTS)
def test_slices_fit_and_cover_the_text(name, engine, monkeypatch):
    for module in ("fitting", "chunking"):  # so that short texts need several looks ahead
        monkeypatch.setattr(f"bpe.views.{module}.AHEAD", 100)
    variant, rng = variant_of(name, engine), random.Random(name)
    rounds, lengths = (20, [200, 600]) if engine == "cython" else (2, [60])
    for _ in range(rounds):
        text = mixed_text(rng, rng.choice(lengths))
        limit, block_size = rng.choice([6, 7, 30, 140, 300]), rng.choice([1, 50, 999])
        overlap = rng.choice([0, 0, 1, limit // 4, 5])
        for at in ("sentence", "character"):
            check_chunks(variant, text, limit, overlap, at, block_size)
        check_truncation(variant, text, limit, block_size)
        for keep in ("start", "end"):
            assert variant.truncate(text, max(variant.count(text), 1), keep) == text


@pytest.mark.real_files
@pytest.mark.parametrize("model", ["qwen3", "deepseek_v3", "gemma3", "llama2", "yi"])
def test_slices_fit_under_real_models(model):
    encoding = bpe.load_encoding(Path(os.environ["BPE_MODELS"], model, "tokenizer.json"))
    rng = random.Random(0)
    for text in [MIXED * 9, ENGLISH[:30_000], *(mixed_text(rng, 600) for _ in range(40))]:
        limit = rng.choice([8, 30, 140, 300])
        for at in ("sentence", "character"):
            check_chunks(encoding, text, limit, rng.choice([0, limit // 4]), at)
        check_truncation(encoding, text, limit)


@pytest.mark.parametrize("at", ["sentence", "character"])
def test_overlap(cl100k, at):
    text = "one two three four five six seven"
    assert list(cl100k.chunks(text, 4, overlap=2, at=at)) == [
        "one two three four",
        " three four five six",
        " five six seven",
    ]
    assert list(cl100k.chunks("a b c🦊", 3, overlap=2, at=at))[-1] == "🦊"


@pytest.mark.parametrize("name", VARIANTS)
def test_endless_text_is_read_only_as_far_as_needed(name):
    pipeline = variant_of(name, "cython").pipeline()
    for block in ("some words, ", "a", "世界"):
        assert 195 < keep_start(pipeline, repeat(block), 200).tokens <= 200
        assert 195 < next(iter(Chunker(pipeline, repeat(block), 200, 0, "sentence"))).tokens <= 200


@pytest.mark.parametrize(
    "unit",
    [ENGLISH[:1000], "abcdefghij", "-" * 400 + "🦊 " * 50, "\u0301", "🇯🇵", "\n", ". ", "# a\n"],
    ids=["english", "letters", "dashes", "marks", "flags", "line ends", "stops", "headings"],
)
def test_the_work_of_chunking_is_linear(cl100k, monkeypatch, unit):
    def watch(owner, name, size_of):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: sizes.append(size_of(*a)) or method(*a))

    sizes = []
    for owner, name in (Pipeline, "count"), (Locator, "locate"):
        watch(owner, name, lambda _, text: len(text))
    watch(Kind, "cuts", lambda _, text, low, high: max(high - low, 0))
    watch(bpe.views.fitting, "grapheme_start", lambda text, at, earliest: at - earliest)
    for limit, overlap, at in [(40, 10, "sentence"), (300, 0, "sentence"), (300, 0, "character")]:
        work, repeats = [], 10 * limit * 64 // cl100k.count(unit * 64) + 1
        for text in (unit * repeats, unit * repeats * 3):
            assert sum(map(len, cl100k.chunks(text, limit, overlap, at))) >= len(text)
            work.append(sum(sizes) / len(text))
            sizes.clear()
        assert work[1] < 1.6 * work[0]


def test_truncate_command(run):
    assert run("truncate", "-e", "cl100k_base", "-n", 2, "-t", "a🦊b")[:2] == (0, "a")
    assert "standard input: cut to 2 token" in run("truncate", "-n", 2, stdin="a b c").err
    whole = run("truncate", "-n", 9, stdin="a\r\nb")
    assert whole.out == "a\r\nb" and "cut" not in whole.err
    assert run("truncate", "-n", 9, stdin="")[:2] == (0, "")
    assert run("truncate", "-n", 1, "--special", "-t", "<|endoftext|> a").out == "<|endoftext|>"


def test_truncate_command_keeps_the_end(run):
    Path("log.txt").write_text("".join(f"line {n}\n" for n in range(60_000)))
    code, out, err = run("truncate", "-n", 10, "--keep", "end", "log.txt")
    assert (code, out) == (0, "line 59998\nline 59999\n") and "10 token(s), 22 character(s)" in err
    for text, kept, is_cut in [("a b c", " b c", True), ("d", "d", False), ("", "", False)]:
        row = json.loads(run("truncate", "-n", 2, "--keep", "end", "--json", "-t", text).out)
        assert (row["text"], row["truncated"]) == (kept, is_cut)


def test_truncate_reads_only_what_it_needs(run):
    Path("long.txt").write_bytes(b"word " * 200_000 + b"\xff")
    assert run("truncate", "-n", 2, "long.txt")[:2] == (0, "word word")


def test_an_embedding_model_sets_the_limit(run):
    kept = run("truncate", "-m", "text-embedding-3-small", stdin=ENGLISH[:60_000]).out
    assert len(bpe.get_encoding("cl100k_base").to_tiktoken().encode(kept)) == 8192


def test_truncating_several_texts_needs_json(run):
    arguments = ["truncate", "-n", 2, "-t", "a b c", "-t", "d"]
    code, out, err = run(*arguments)
    assert (code, out) == (2, "") and "--json" in err
    assert list(map(json.loads, run(*arguments, "--json").out.splitlines())) == [
        {"source": "text 1", "tokens": 2, "truncated": True, "text": "a b"},
        {"source": "text 2", "tokens": 1, "truncated": False, "text": "d"},
    ]


def test_split_command(run):
    Path("a.txt").write_bytes(MIXED.encode())
    code, out, err = run("split", "-n", 20, "--json", "a.txt", "-o", "parts")
    chunks = list(map(json.loads, out.splitlines()))
    assert code == 0 and f"{len(chunks)} chunks" in err
    assert [chunk["text"] for chunk in chunks] == list(
        bpe.load_encoding("gpt-4o").chunks(MIXED, 20)
    )
    assert all(chunk["text"] == MIXED[chunk["start"] : chunk["end"]] for chunk in chunks)
    assert b"".join(map(Path.read_bytes, sorted(Path("parts").iterdir()))) == MIXED.encode()
    assert "not empty" in run("split", "-n", 20, "a.txt", "-o", "parts").err


def test_split_command_fills_chunks_on_request(run):
    def texts(*options):
        out = run("split", "-n", 5, "--json", "-t", "One two three. Four five six.", *options).out
        return [json.loads(line)["text"] for line in out.splitlines()]

    assert texts() == ["One two three.", " Four five six."]
    assert texts("--at", "character") == ["One two three. Four", " five six."]


def test_split_shows_text_harmlessly_and_is_quiet_if_nothing_is_cut(run):
    _, out, err = run("split", "-n", 20, "-t", "\x1b[2J\n")
    assert out.splitlines()[1].endswith(r"text: \x1b[2J\n") and "cut" not in err


@pytest.mark.parametrize("name", ["truncate", "split"])
def test_commands_refuse_bad_limits(run, name):
    for arguments, message in [
        ([], "--max-tokens"),
        (["-m", "davinci"], "--max-tokens"),
        (["-n", 0], "at least 1"),
        (["-n", 1], "text: a limit of 1 is too small"),
    ]:
        code, out, err = run(name, "-t", "🦊", *arguments)
        assert (code, out) == (2, "") and message in err
