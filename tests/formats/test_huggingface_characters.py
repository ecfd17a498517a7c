"""tokenizer.json files of BPE over characters, against tokenizers."""

import random

import pytest
import tokenizers

import bpe
from bpe.corpus.documents import Document
from bpe.counting import count_documents
from bpe.runtime import pipeline
from tests.support import characters
from tests.support import huggingface as hf
from tests.support.characters import FALLBACKS, MARK, STYLES, decoders, document, metaspace, replace
from tests.support.huggingface import release  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:the text needs")
TEXTS = characters.texts(150)
CASES = [(style, "bytes") for style in STYLES] + [
    (style, fallback)
    for style in ("llama 2", "words", "whitespace before", "no marks")
    for fallback in FALLBACKS.keys() - {"bytes"}
]
each_case = pytest.mark.parametrize(("style", "fallback"), sorted(CASES))


def their_tokenizer(path):
    return tokenizers.Tokenizer.from_file(str(path))


@each_case
@pytest.mark.compiled
def test_ids_and_decoded_text(style, fallback, engine, tmp_path):
    encoding, path = hf.loaded(tmp_path, document(style, fallback, seed=len(style)), engine)
    theirs = their_tokenizer(path)
    texts = [*TEXTS, *characters.texts(3, 900)]
    rows = [each.ids for each in theirs.encode_batch(texts, add_special_tokens=False)]
    assert [encoding.encode(text, allowed_special="all") for text in texts] == rows
    assert encoding.encode_batch(texts, allowed_special="all") == rows
    assert encoding.count_batch(texts, allowed_special="all") == list(map(len, rows))
    assert encoding.decode_batch(rows) == theirs.decode_batch(rows, skip_special_tokens=False)


@each_case
def test_a_saved_copy_is_the_same(style, fallback, tmp_path):
    encoding, path = hf.loaded(tmp_path, document(style, fallback))
    encoding.save(copy := tmp_path / "copy.json")
    hf.assert_same(encoding, copy, TEXTS)
    rows = encoding.encode_batch(TEXTS, allowed_special="all")
    assert their_tokenizer(copy).decode_batch(rows) == their_tokenizer(path).decode_batch(rows)
    again = bpe.load_encoding(copy).definition
    assert again.replace(name="") == encoding.definition.replace(name="")


@pytest.mark.parametrize("style", ["llama 2", "gemma", "mistral", "words", "whitespace before"])
def test_each_release_s_own_format(style, release, tmp_path):  # noqa: F811
    path = hf.as_saved(hf.written(tmp_path, document(style)))
    encoding = bpe.load_encoding(path)
    hf.assert_same(encoding, path, TEXTS)
    encoding.save(path)
    hf.assert_same(encoding, path, TEXTS)


def test_tokens_have_the_bytes_that_they_stand_for(engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, document("llama 2"), engine)
    ids = encoding.encode("z語 a")
    assert encoding.decode_bytes(ids) == " z語 a".encode()
    assert encoding.decode_tokens_bytes(ids[1:5]) == [b"z", b"\xe8", b"\xaa", b"\x9e"]
    assert encoding.decode_single_token_bytes(2 + ord("a")) == b"a"
    assert [encoding.encode_single_token(token) for token in ("a", "z")] == [259, 2 + ord("z")]


def test_each_stray_byte_is_replaced_and_its_neighbours_are_kept(engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, document("gemma"), engine)
    ids = encoding.encode("語語")
    assert encoding.decode(ids[:2]) == "\ufffd\ufffd"
    assert encoding.decode(ids[:5]) == "語\ufffd\ufffd"
    assert encoding.decode(ids[:5], errors="ignore") == "語"


def test_a_file_with_no_decoder(tmp_path):
    encoding, path = hf.loaded(tmp_path, document("no marks", "fused") | {"decoder": None})
    rows = encoding.encode_batch(TEXTS, allowed_special="all")
    assert encoding.decode_batch(rows) == their_tokenizer(path).decode_batch(rows, False)
    encoding, _ = hf.loaded(tmp_path, document("gemma") | {"decoder": None})
    assert encoding.decode(encoding.encode("a b語")) == "a b語"


ENDING = {"type": "Strip", "content": "b", "start": 2, "stop": 2}
DECODERS = [
    characters.STRIPPING,
    STYLES["words"]["decoder"],
    None,
    decoders(*characters.JOINING, replace("aba", "b"), ENDING, replace("語", "")),
]


@pytest.mark.parametrize("style", ["llama 2", "no marks"])
@pytest.mark.parametrize("decoder", DECODERS)
def test_a_stream_gives_what_decode_does(style, decoder, engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, document(style) | {"decoder": decoder}, engine)
    rng, stream = random.Random(0), encoding.stream_decoder()
    for text in TEXTS:
        ids = encoding.encode(text, allowed_special="all")[: rng.randint(0, 20)]
        size = rng.randint(1, 3)
        parts = [stream.feed(ids[at : at + size]) for at in range(0, len(ids), size)]
        assert stream.feed([]) == ""
        assert "".join(parts) + stream.flush() == encoding.decode(ids)


def test_a_stream_holds_back_only_an_unfinished_character(tmp_path):
    encoding, _ = hf.loaded(tmp_path, document("llama 2"))
    stream = encoding.stream_decoder()
    parts = [stream.feed([n]) for n in encoding.encode("z 語")]
    assert parts == ["", "z", " ", "", "", "語"]


@pytest.mark.parametrize("fallback", ["bytes", "fused", "unknown"])
@pytest.mark.parametrize("style", ["llama 2", "gemma", "mistral", "words", "whitespace before"])
def test_offsets(style, fallback, engine, tmp_path):
    encoding, path = hf.loaded(tmp_path, document(style, fallback), engine)
    theirs = their_tokenizer(path)
    for text in TEXTS:
        expected = theirs.encode(text, add_special_tokens=False)
        ids, spans = encoding.encode_with_offsets(text, allowed_special="all")
        assert ids.tolist() == expected.ids
        assert list(map(tuple, spans.tolist())) == expected.offsets, text


def test_offsets_pass_over_what_is_dropped(engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, document("gemma", "dropped"), engine)
    text = "z\n語語1ü"
    spans = [token.char_span for token in encoding.tokenize(text)]
    assert "".join(text[start:end] for start, end in spans).replace("語", "") == "\n1"


@each_case
def test_a_long_text_in_parts_has_the_ids_of_the_whole(style, fallback, tmp_path, monkeypatch):
    encoding, path = hf.loaded(tmp_path, document(style, fallback))
    rng = random.Random(3)
    text = "".join(rng.choices([*characters.FRAGMENTS, *["a", "b", "1", " "] * 20], k=3000))
    ids = hf.theirs(path)(text)
    _, spans = encoding.encode_with_offsets(text, allowed_special="all")
    blocks = [text[at : at + 40] for at in range(0, len(text), 40)]
    assert list(count_documents(encoding, [Document("", blocks)], special=True)) == [len(ids)]

    monkeypatch.setattr(pipeline, "TASK_SIZE", 5)
    for module in (pipeline, bpe.views.spans):
        monkeypatch.setattr(module, "LONG_TEXT", 100)
    assert encoding.encode(text, allowed_special="all") == ids
    assert encoding.encode_with_offsets(text, allowed_special="all")[1].tolist() == spans.tolist()


@pytest.mark.parametrize("style", ["llama 2", "gemma", "mistral", "words", "converted"])
def test_the_usual_files_have_safe_cuts(style, tmp_path):
    encoding, _ = hf.loaded(tmp_path, document(style))
    block = "ab z z 語 b 1 z z z ab z a z z z z 語 z"
    parts = list(encoding.pipeline().cutter.recut([block] * 5))
    assert (len(parts), "".join(parts)) == (5, block * 5)


@pytest.mark.parametrize("fallback", FALLBACKS)
@pytest.mark.parametrize("style", ["llama 2", "words"])
def test_explaining_and_cutting(style, fallback, tmp_path):
    encoding, _ = hf.loaded(tmp_path, document(style, fallback))
    for text in TEXTS[:40]:
        explanation = encoding.explain(text)
        assert explanation.ids == encoding.encode_ordinary(text)
        assert explanation._repr_html_() and repr(explanation)
        leaves = [part for piece in explanation.pieces for s in piece.steps for part in s.parts]
        assert all(part.decode() for part in leaves)  # none is part of a character
    text = "".join(TEXTS)
    assert encoding.explain(text).ids == encoding.encode_ordinary(text)
    chunks = list(encoding.chunks(text, 20))
    assert "".join(chunks) == text
    assert max(map(encoding.count, chunks)) <= 20


@pytest.mark.parametrize("fallback", ["bytes", "fused"])
def test_extending(fallback, engine, tmp_path):
    base, _ = hf.loaded(tmp_path, document("llama 2", fallback), engine)
    text = "".join(TEXTS)
    extended = bpe.train(text, base.n_vocab + 20, base=base, engine=engine)
    assert extended.count(text) < base.count(text)
    assert extended.decode(extended.encode_ordinary(text)) == base.decode(
        base.encode_ordinary(text)
    )
    extended.save(path := tmp_path / "extended.json")
    hf.assert_same(extended, path, TEXTS)


def without(token):
    content = document("gemma") | {"added_tokens": []}
    del content["model"]["vocab"][token]
    return content


def merging(left, right, fallback):
    content = document("gemma", fallback)
    content["model"]["vocab"][left + right] = 999
    content["model"]["merges"].append((left, right))
    return content


BETWEEN_SPLITS = hf.sequence(hf.split("a"), metaspace(), hf.split("b"))
TRIMMING = {"type": "Strip", "strip_left": True, "strip_right": False}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (without("<0xE8>"), "lacks the token <0xE8>"),
        (merging(MARK, "<0x41>", "bytes"), "a merge with '<0x41>'"),
        (merging(MARK, "<unk>", "fused"), "a merge with '<unk>'"),
        (document("mistral") | {"normalizer": TRIMMING}, '"first"'),
        (document("gemma") | {"normalizer": replace("a*", "", "Regex")}, "no text at all"),
        (document("gemma") | {"decoder": {"type": "WordPiece"}}, "the decoder WordPiece"),
        (document("gemma") | {"decoder": decoders(ENDING)}, "the decoder Strip"),
        (document("gemma") | {"decoder": replace("ab", "")}, "within each token"),
        (
            document("words") | {"pre_tokenizer": BETWEEN_SPLITS},
            "Metaspace after another",
        ),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(content, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        hf.loaded(tmp_path, content)


def test_a_byte_that_no_text_needs_may_lack_its_token(tmp_path):
    """Gemma has a tab in the place of <0x09>."""
    hf.assert_same(*hf.loaded(tmp_path, without("<0x0A>")), TEXTS)


def test_it_is_no_rank_file(tmp_path):
    encoding, _ = hf.loaded(tmp_path, document("gemma"))
    with pytest.raises(ValueError, match="it merges characters, not bytes"):
        encoding.save(tmp_path / "gemma.tiktoken")


def test_only_the_last_word_of_a_text_without_a_pattern_is_unstable(engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, characters.document("llama 2"), engine)
    text = "ab 世界 1\n" * 300 + "a"
    stable, completions = encoding.encode_with_unstable(text)
    assert completions and 0 < encoding.count(text) - len(stable) < 10
    for more in characters.KNOWN:
        assert encoding.encode(text + more)[: len(stable)] == stable


@pytest.mark.filterwarnings("ignore:the text needs")
@pytest.mark.parametrize(
    ("style", "fallback"),
    [("llama 2", "fused"), ("gemma", "dropped"), ("whitespace before", "bytes")],
)
def test_unstable_text_may_be_unknown_or_dropped(style, fallback, engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, characters.document(style, fallback), engine)
    for text in ["\x04", "a丕 ", "丕a", "▁▁"]:
        stable, completions = encoding.encode_with_unstable(text)
        whole = encoding.decode_bytes(encoding.encode(text))
        assert stable == encoding.encode(text)[: len(stable)]
        for row in completions:
            assert encoding.decode_bytes(stable + row).startswith(whole.rstrip())
            assert b"<unk>" not in encoding.decode_bytes(row)


@pytest.mark.parametrize("style", characters.STYLES)
def test_offsets_lie_in_the_text_that_decode_gives(style, engine, tmp_path):
    encoding, _ = hf.loaded(tmp_path, characters.document(style), engine)
    for text in characters.texts(8):
        ids = encoding.encode_ordinary(text)
        starts = [len(encoding.decode(ids[:n], "ignore")) for n in range(len(ids))]
        assert encoding.decode_with_offsets(ids) == (encoding.decode(ids), starts)
