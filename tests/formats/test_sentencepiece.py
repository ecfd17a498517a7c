"""SentencePiece's .model files, against sentencepiece."""

import json
import pickle
import random
import struct
from array import array
from importlib.util import find_spec
from math import inf
from pathlib import Path

import pytest
import tokenizers
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import bpe
from bpe.base.limits import MAX_MAP_WORK
from bpe.corpus.documents import Document
from bpe.counting import count_documents
from bpe.engines import compiled
from bpe.formats.scores import sort_scores
from bpe.formats.sentencepiece.stages import surveyed
from bpe.runtime import pipeline
from bpe.text.double_array import Trie, survey
from bpe.views import spans as span_views
from tests.support import pieces
from tests.support.pieces import OPTIONS, editable, train, trained
from tests.support.samples import ENGLISH, MIXED

TEXTS = [*pieces.texts(150), *pieces.texts(150, 3), *pieces.texts(2, 600), " \x01", "\x01", "\t "]
MISTRAL = Path(find_spec("mistral_common").origin).with_name("data")
Piece = ModelProto.SentencePiece
each_model = pytest.mark.parametrize("name", OPTIONS)


@pytest.fixture
def load(tmp_path):
    def load(model, engine=None):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        (tmp_path / "m.model").write_bytes(data)
        return bpe.load_encoding(tmp_path / "m.model", engine=engine)

    return load


def their_tokenizer(encoding):
    return SentencePieceProcessor(model_file=encoding.definition.origin)


def any_ids(theirs, count):
    """Rows of ids that no text need give. Blanks, bytes and the unknown token come often."""
    rng = random.Random(1)
    ids = [n for n in range(min(len(theirs), 2000)) if not theirs.is_control(n)]
    often = [theirs.piece_to_id(piece) for piece in ("▁", "▁", "▁▁", "▁the", "<0x20>", "<unk>")]
    pools = [ids, often]
    return [[rng.choice(rng.choice(pools)) for _ in range(rng.randint(0, 5))] for _ in range(count)]


def assert_same(encoding, texts=TEXTS):
    theirs = their_tokenizer(encoding)
    rows = [theirs.encode(text) for text in texts]
    assert [encoding.encode_ordinary(text) for text in texts] == rows
    assert encoding.encode_ordinary_batch(texts) == rows
    rows += any_ids(theirs, 200)
    assert encoding.decode_batch(rows) == [theirs.decode(row) for row in rows]


@each_model
@pytest.mark.compiled
def test_ids_and_decoded_text(name, engine, load):
    assert_same(load(trained(name), engine))


@pytest.mark.parametrize("version", ["v1", "v2", "v3", "v7", "v7m1"])
def test_mistral_s_models(version, engine):
    [path] = MISTRAL.glob(f"*.model.{version}")
    texts = [
        *TEXTS[:60],
        ENGLISH[:2000],
        MIXED,
        "a[REF] [REFERENCE_DOC_1]<s>",
        "a" + " " * 37 + "b",
    ]
    assert_same(bpe.load_encoding(path, engine=engine), texts)


@pytest.mark.parametrize("name", ["default", "llama", "symbols", "suffix", "gemma"])
def test_without_escape_whitespaces(name, engine, load):
    model = editable(name)
    model.normalizer_spec.escape_whitespaces = False
    model.pieces.extend([Piece(piece=" ", score=-999), Piece(piece=" a", score=-0.5)])
    assert_same(load(model, engine))


@pytest.mark.parametrize("scores", [[0.0, -0.0], [-1, -2, -3, 4], range(-99, 99)])
def test_scores_in_any_order_and_with_ties(scores, engine, load):
    model, rng = editable("no squeezing"), random.Random(0)
    for piece in model.pieces:
        piece.score = rng.choice(scores)
    assert_same(load(model, engine), [*TEXTS[:50], ENGLISH[:3000]])


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_a_model_that_never_saw_a_blank(byte_fallback, engine, load):
    model = train(["abeabtab", "世界ab"], add_dummy_prefix=False, byte_fallback=byte_fallback)
    assert_same(load(model, engine))


def test_unused_pieces_are_only_decoded(engine, load):
    model = editable("default")
    model.pieces.extend(Piece(piece=text, type=Piece.UNUSED) for text in ("<m>", "語", "▁語語語"))
    assert_same(load(model, engine))


def test_control_pieces_are_special_tokens(load):
    encoding = load(trained("symbols"))
    theirs = their_tokenizer(encoding)
    assert encoding.special_tokens_set == {"<s>", "</s>", "<c>", "ü"}
    ids = encoding.encode("<s>the<c> a", allowed_special="all")
    assert ids == [1, *theirs.encode("the"), theirs.piece_to_id("<c>"), *theirs.encode(" a")]
    assert encoding.decode(ids) == "<s> the<c> a"
    with pytest.raises(ValueError, match="disallowed special token '<c>'"):
        encoding.encode("<c>")
    assert (encoding.definition.model.bos_token_id, encoding.definition.model.eos_token_id) == (
        1,
        2,
    )
    assert load(trained("denormalizer")).definition.model.bos_token_id is None


@each_model
def test_a_stream_gives_what_decode_does(name, load):
    encoding = load(trained(name))
    stream = encoding.stream_decoder()
    for ids in encoding.encode_ordinary_batch(TEXTS[:60]) + any_ids(their_tokenizer(encoding), 60):
        parts = [stream.feed([n]) + stream.feed([]) for n in ids]
        assert "".join(parts) + stream.flush() == encoding.decode(ids)


@each_model
def test_offsets_are_in_order_and_explaining_gives_the_ids(name, engine, load):
    encoding = load(trained(name), engine)
    for text in TEXTS[::4]:
        ids, spans = encoding.encode_with_offsets(text)
        assert ids.tolist() == encoding.encode_ordinary(text) == encoding.explain(text).ids
        starts, ends = spans.T.tolist()
        assert (starts, ends) == (sorted(starts), sorted(ends))
        assert all(0 <= start <= end <= len(text) for start, end in spans)


@pytest.mark.parametrize(
    ("name", "text", "parts"),
    [
        ("default", "  ｔhe \t the\x01 語語 ", ["ｔhe", " \t the", " ", "語語"]),
        ("symbols", "the<ﬁ>e\u0301ﬁ", ["the", "<ﬁ>", "e\u0301", "ﬁ", "ﬁ"]),
        ("no squeezing", "\x01\x02", ["\x01\x02"]),
        ("no dummy", "語a語語", ["語", "a", "語語"]),
        ("suffix", " the  the ", ["the  ", "the"]),
    ],
)
def test_offsets_point_into_the_text_as_given(name, text, parts, engine, load):
    _, spans = load(trained(name), engine).encode_with_offsets(text)
    assert [text[start:end] for start, end in spans] == parts


@each_model
def test_a_long_text_in_parts_has_the_ids_of_the_whole(name, load, monkeypatch):
    encoding = load(trained(name))
    text = "".join(random.Random(3).choices([*pieces.FRAGMENTS, *"abe1, " * 15], k=2500))
    ids, (_, spans) = their_tokenizer(encoding).encode(text), encoding.encode_with_offsets(text)
    blocks = [text[at : at + 40] for at in range(0, len(text), 40)]
    assert list(count_documents(encoding, [Document("", blocks)], special=False)) == [len(ids)]

    monkeypatch.setattr(pipeline, "TASK_SIZE", 2)
    for module in (pipeline, span_views):
        monkeypatch.setattr(module, "LONG_TEXT", 100)
    assert encoding.encode_ordinary(text) == ids
    assert encoding.encode_with_offsets(text)[1].tolist() == spans.tolist()


@pytest.mark.parametrize("name", ["default", "symbols", "no dummy", "only the map", "llama"])
def test_the_usual_models_have_safe_cuts(name, load):
    block = "the end, and so on, and so on, and so on, "
    parts = list(load(trained(name)).pipeline().cutter.recut([block] * 5))
    assert (len(parts), "".join(parts)) == (5, block * 5)


def test_pickling_chunks_and_extending(load):
    encoding, text = load(trained("default")), ENGLISH[3000:5000]
    assert pickle.loads(pickle.dumps(encoding)).encode(text) == encoding.encode(text)
    chunks = list(encoding.chunks(text, 20))
    assert "".join(chunks) == text
    assert max(map(encoding.count, chunks)) <= 20
    extended = bpe.train(text, encoding.n_vocab + 20, base=encoding)
    assert extended.count(text) < encoding.count(text)
    assert extended.decode(extended.encode(text)) == encoding.decode(encoding.encode(text))


@each_model
def test_conversion_is_exact_or_refused(name, load, tmp_path):
    encoding = load(trained(name))
    if name not in ("llama", "llama with unknowns", "gemma"):
        with pytest.raises(ValueError, match=r"cannot be a tokenizer\.json"):
            encoding.save(tmp_path / "copy.json")
        return
    encoding.save(tmp_path / "copy.json")
    copy = tokenizers.Tokenizer.from_file(str(tmp_path / "copy.json"))
    theirs = their_tokenizer(encoding)
    rows = [theirs.encode(text) for text in TEXTS]
    assert [copy.encode(text, add_special_tokens=False).ids for text in TEXTS] == rows
    assert copy.decode_batch(rows) == [theirs.decode(row) for row in rows]


@pytest.mark.parametrize("name", ["tokenizer.model", "spiece.model", "mistral.model.v3"])
def test_it_is_found_in_a_folder(name, tmp_path):
    (tmp_path / name).write_bytes(trained("llama"))
    assert_same(bpe.load_encoding(tmp_path), TEXTS[:5])
    assert_same(bpe.load_encoding((tmp_path / name).rename(tmp_path / "any")), TEXTS[:5])


def test_a_folder_adds_its_tokens_and_its_leading_token(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(trained("llama"))
    config = {"add_bos_token": True, "bos_token": "<s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    encoding = bpe.load_encoding(tmp_path)
    theirs = their_tokenizer(encoding)
    assert encoding.definition.model.leading == (1,)
    assert encoding.encode("<unk><pad>", allowed_special="all") == [0, len(theirs)]
    assert_same(encoding, TEXTS[:50])


@pytest.mark.parametrize("kind", ["Unigram", "word", "char"])
def test_other_types_of_model_are_refused_by_name(kind, load):
    with pytest.raises(ValueError, match=f"model is {kind}, not BPE"):
        load(train(model_type=kind.lower()))


@pytest.mark.parametrize(
    ("name", "extra", "cause"),
    [
        ("default", ModelProto(pieces=[Piece(piece="▁the")]), "the piece '▁the' twice"),
        ("default", ModelProto(pieces=[Piece(piece="")]), "no valid text"),
        ("default", ModelProto(pieces=[Piece(piece="a" * 8000)]), "the length of a piece"),
        ("default", ModelProto(pieces=[Piece(piece="zz", score=float("nan"))]), "is a number"),
        ("default", ModelProto(pieces=[Piece(piece="<u>", type="UNKNOWN")]), "one unknown piece"),
        ("default", ModelProto(pieces=[Piece(piece="<0x00>", type="BYTE")]), "256 pieces"),
        ("default", ModelProto(pieces=[Piece(piece="▁thee", type="UNUSED")]), "an unused piece"),
        ("default", ModelProto(pieces=[Piece(piece="a語")]), "hold '語', which is no piece"),
        ("default", ModelProto(pieces=[Piece(piece="  ", type="USER_DEFINED")]), "two blanks"),
        ("default", ModelProto(trainer_spec={"byte_fallback": True}), "256 pieces"),
        ("default", ModelProto(trainer_spec={"unk_surface": "▁"}), "unk_surface"),
        ("default", ModelProto(normalizer_spec={"precompiled_charsmap": b"?"}), "wrong size"),
        ("denormalizer", ModelProto(denormalizer_spec={"precompiled_charsmap": b"?"}), "size"),
        ("denormalizer", ModelProto(denormalizer_spec={"add_dummy_prefix": True}), "denormalizer"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(name, extra, cause, load):
    with pytest.raises(ValueError, match=cause):
        load(trained(name) + extra.SerializeToString())


def test_a_file_that_is_cut_anywhere_is_refused(load):
    data = trained("llama with unknowns")
    for size in [*range(10, len(data), 37), *range(len(data) - 40, len(data))]:
        with pytest.raises(ValueError, match="damaged or cut off"):
            load(data[:size])


@pytest.mark.compiled
def test_both_readers_agree_on_damaged_files():
    rng = random.Random(0)
    for _ in range(150):
        data = bytearray(trained("llama with unknowns"))
        data[rng.randrange(200)] = rng.choice([0, 1, 7, 10, 0x15, 0x18, 0x80, 0xFF])
        pieces.check_both_readers_agree(bytes(data))


def character_map(edges, replacements=b"x\0"):
    """Each edge is (node, byte, next node, whether a rule ends). The root is the node 256."""
    units = [256 << 10] + [0] * 2047
    for node, byte, child, ends in edges:
        units[node ^ byte] = ((node ^ byte ^ child) << 10) | (ends << 8) | byte
    return struct.pack("<2049I", 4 * 2048, *units) + replacements


ANY_FOUR_BYTES = [(256, byte, 512, False) for byte in (0xF1, 0xF2, 0xF3)] + [
    (node, byte, (node + 256) if node < 1024 else 256, False)
    for node in (512, 768, 1024)
    for byte in range(0x80, 0xC0)
]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (character_map([(256, 97, 512, True), (512, 98, 256, False)]), "a cycle"),
        (character_map([(256, 0xE4, 256, False)]), "not UTF-8"),
        (character_map([(256, 0xE4, 512, True)]), "not UTF-8"),
        (character_map([(256, 97, 512, True)], b"\xff\0"), "not UTF-8"),
        (character_map([(256, 97, 512, True)], b"x"), "a replacement lies outside"),
        (character_map([(256, 97, 4096, True)]), "an edge leads outside"),
        (character_map(ANY_FOUR_BYTES), "steps to read"),
        (character_map([])[:999], "wrong size"),
    ],
    ids=range(8),
)
def test_a_damaged_character_map_is_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        surveyed(data)


@pytest.mark.compiled
def test_both_surveys_agree_on_real_and_damaged_maps(build):
    for name in ("default", "own rules"):
        data = editable(name).normalizer_spec.precompiled_charsmap
        trie = Trie(data)
        found = compiled.native.survey_map(trie.units, trie.replacements, MAX_MAP_WORK, 256)
        assert tuple(found) == survey(trie)
    rng, refused = random.Random(0), 0
    used = [4 + 4 * place for place, unit in enumerate(trie.units) if unit >> 8]
    for _ in range(300):
        damaged = bytearray(data)
        damaged[rng.choice(used) + rng.randrange(4)] ^= 1 << rng.randrange(8)
        refused += pieces.check_both_surveys_agree(bytes(damaged)) is None
    assert 20 < refused < 280


def test_a_character_that_two_pieces_share_is_refused(load):
    halves = b"".join(b"\n\x08\n\x01%c\x15\0\0\0\xff" % byte for byte in "é".encode())
    with pytest.raises(ValueError, match="a piece is not UTF-8"):
        load(trained("llama") + halves)


@pytest.mark.compiled
def test_both_sorts_of_scores_agree(build):
    rng = random.Random(0)
    for size in range(60):
        scores = rng.choices([0.0, -0.0, 3, -1.5, -1e9, inf, -inf, rng.random()], k=size)
        ours, theirs = ([array("I", [0]) * size for _ in range(2)] for _ in range(2))
        assert compiled.native.sort_scores(scores, *ours) == sort_scores(scores, *theirs)
        assert ours == theirs


def test_mistral_s_first_model_converts(tmp_path):
    path = Path(find_spec("mistral_common").origin).with_name("data") / "tokenizer.model.v1"
    encoding = bpe.load_encoding(path)
    encoding.save(tmp_path / "copy.json")
    copy = tokenizers.Tokenizer.from_file(str(tmp_path / "copy.json"))
    texts = [f"a{' ' * n}{end}" for n in range(70) for end in ("", "b", "\n")]
    rows = their_tokenizer(encoding).encode(texts)
    assert encoding.encode_batch(texts) == rows
    assert [copy.encode(text, add_special_tokens=False).ids for text in texts] == rows
