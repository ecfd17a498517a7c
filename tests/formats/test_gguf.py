"""GGUF files, against the tokenizer.json or SentencePiece model that each was made from."""

import json
import os
import random
import struct
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
import sentencepiece
import tokenizers

import bpe
from bpe.engines import compiled
from bpe.engines.splitters import choose_splitter
from bpe.formats.byte_alphabet import ALPHABET
from bpe.formats.gguf import header
from bpe.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from bpe.formats.huggingface.tokenizer_json import dump
from tests.support import characters, ggufs
from tests.support import huggingface as hf
from tests.support.samples import ENGLISH, MIXED

MISTRAL = Path(find_spec("mistral_common").origin).with_name("data") / "tokenizer.model.v1"
SMALL = {"model": "gpt2", "pre": "gpt-2", "tokens": [*ALPHABET, "ab"], "merges": ["a b"]}


@cache
def trained(pattern):
    learned = bpe.train([ENGLISH[:9000], MIXED * 3], 600, pattern=pattern, special_tokens=["<e>"])
    document = json.loads(dump(learned.definition))
    document["added_tokens"].append(hf.added("é é", id=learned.n_vocab))
    return document


def assert_same_as_document(document, pre, texts, engine, folder):
    path = ggufs.write(folder / "a.gguf", **ggufs.fields_of(document, pre))
    ours = bpe.load_encoding(path, engine=engine)
    theirs = tokenizers.Tokenizer.from_file(str(hf.written(folder, document)))
    rows = [each.ids for each in theirs.encode_batch(texts, add_special_tokens=False)]
    assert ours.encode_batch(texts, allowed_special="all") == rows
    return ours, rows, theirs


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("pre", "pattern"), [("gpt-2", "gpt2"), ("llama-bpe", bpe.patterns.LLAMA3)], ids=["2", "3"]
)
def test_bytes_as_in_tokenizer_json(pre, pattern, engine, tmp_path):
    texts = [*hf.sample_texts(), "a<e>é é"]
    ours, rows, _ = assert_same_as_document(trained(pattern), pre, texts, engine, tmp_path)
    assert ours.decode_batch(rows) == texts
    assert ours.special_tokens_set == {"<e>"}
    ours.save(copy := tmp_path / "copy.json")
    hf.assert_same(ours, copy, texts)


def test_gemma_4_as_in_tokenizer_json(engine, tmp_path):
    document = characters.document("gemma")
    texts = [text for text in characters.texts(150) if "\n" not in text]
    ours, rows, theirs = assert_same_as_document(document, "gemma4", texts, engine, tmp_path)
    assert ours.decode_batch(rows) == theirs.decode_batch(rows, skip_special_tokens=False)


def test_scores_as_in_sentencepiece(tmp_path):
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(MISTRAL))
    path = ggufs.write(tmp_path / "a.gguf", **ggufs.fields_of_sentencepiece(theirs))
    texts = list(hf.sample_texts())
    rows = theirs.encode(texts)
    for engine in ("python", "cython"):
        ours = bpe.load_encoding(path, engine=engine)
        assert ours.encode_batch(texts) == rows
        assert ours.decode_batch(rows) == theirs.decode(rows)
    assert list(ours.definition.model.leading) == theirs.encode("", add_bos=True)


def test_no_pattern_needs_the_regex_package():
    for row in set(PRE_TOKENIZERS.values()):
        assert choose_splitter(row.pattern).obstacle is None


def test_the_model_s_settings(tmp_path):
    others = {"llama.context_length": 77, "tokenizer.chat_template": "{{ é }}"}
    others |= {"tokenizer.chat_template.rag": "r", "passed.over": [[1, 2], [3]], "too": ["a", "b"]}
    ids = {"bos_token_id": 5, "eos_token_id": 6, "padding_token_id": 7, "add_eos_token": True}
    path = ggufs.write(tmp_path / "a.gguf", others, **SMALL | ids | {"pre": "llama-bpe"})
    model = bpe.load_encoding(path).definition.model
    assert (model.leading, model.closing) == ((5,), (6,))
    assert model.roles == {"bos_token": 5, "eos_token": 6, "pad_token": 7}
    assert (model.templates, model.context_length) == ({"default": "{{ é }}", "rag": "r"}, 77)


def test_folders_shards_and_version_2(tmp_path):
    first = ggufs.write(tmp_path / "m-00001-of-00002.gguf", **SMALL)
    first.write_bytes(first.read_bytes().replace(b"GGUF\3", b"GGUF\2"))
    second = ggufs.write(tmp_path / "m-00002-of-00002.gguf", {"split.no": 1})
    ggufs.write(tmp_path / "mmproj-m.gguf")
    (tmp_path / "blob").write_bytes(first.read_bytes())
    for source in (tmp_path, first, second, tmp_path / "blob"):
        assert bpe.load_encoding(source).encode("ab") == [256]
    ggufs.write(tmp_path / "other.gguf", **SMALL)
    with pytest.raises(ValueError, match="holds 2 GGUF models"):
        bpe.load_encoding(tmp_path)
    first.unlink()
    with pytest.raises(ValueError, match="the first shard does"):
        bpe.load_encoding(second)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model": "bert"}, "WordPiece"),
        ({"model": "t5"}, "Unigram"),
        ({"model": "rwkv"}, "RWKV"),
        ({"model": "novel"}, "the tokenizer 'novel' is not supported"),
        ({"model": None}, "holds no vocabulary"),
        ({"model": "llama"}, "no token ▁"),
        ({"pre": None}, "no tokenizer.ggml.pre"),
        ({"pre": "novel"}, "the pre-tokenizer 'novel' is not supported"),
        ({"pre": 3}, "should be text"),
        ({"metaspace.prepend_scheme": "first"}, "prepend_scheme is not supported"),
        ({"merges": None}, "no tokenizer.ggml.merges"),
        ({"merges": ["b a"]}, "a merge needs 'ba'"),
        ({"tokens": [1, 2]}, "should be a list of texts"),
        ({"tokens": [b"a", b"\xff"]}, "not UTF-8"),
        ({"tokens": [b"a", b"b", b"ab", b"\xc3"]}, "not UTF-8"),
        ({"token_type": [1, 1]}, "has 2 numbers for 257 tokens"),
        ({"token_type": [1.0] * 257}, "wrong type of number"),
    ],
)
def test_what_we_do_not_follow_is_refused_by_name(fields, message, tmp_path):
    with pytest.raises(ValueError, match=f"a.gguf: .*{message}"):
        bpe.load_encoding(ggufs.write(tmp_path / "a.gguf", **SMALL | fields))


def test_a_file_that_is_cut_off_or_damaged_anywhere(tmp_path):
    path = ggufs.write(tmp_path / "a.gguf", **SMALL | {"tokens": ["a", "b", "ab"]})
    data = path.read_bytes().rstrip(b"\0")
    for at in range(len(data)):
        path.write_bytes(data[:at])
        with pytest.raises(ValueError, match="cut off" if at >= 4 else "does not start"):
            bpe.load_encoding(path)
        if not 8 <= at < 16:  # the number of tensors is never used
            path.write_bytes(data[:at] + b"\xff" + data[at + 1 :])
            try:
                assert bpe.load_encoding(path).encode("ab") == [2]
            except ValueError as error:
                assert str(path) in str(error)


def start(key=b"tokenizer.ggml.tokens", values=1):
    return struct.pack("<4sIQQQ", b"GGUF", 3, 0, values, len(key)) + key


DAMAGED = {
    "version 1 of GGUF": b"GGUF\1\0\0\0",
    "big-endian": b"GGUF\0\0\0\3",
    "Git LFS pointer": b"version https://git-lfs",
    "number of values": start(values=2**60),
    "key '' twice": start(b"", 99_000),
    "no type of value": start() + struct.pack("<I", 13),
    "length of a string": start() + struct.pack("<IQ", 8, 2**27),
    "size of the header": start(b"other") + struct.pack("<IQ", 8, 2**29),
    "cut off": start() + struct.pack("<IIQ", 9, 8, 2**63),
    "length of the list": start() + struct.pack("<IIQ", 9, 6, 2**25),
    "lists within lists": start() + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 9999,
}


@pytest.mark.linux
@pytest.mark.mostly_python
def test_huge_files_under_a_memory_cap(python, tmp_path):
    paths = [ggufs.write(tmp_path / "whole.gguf", **SMALL)]
    for number, data in enumerate(DAMAGED.values()):
        paths.append(tmp_path / f"{number}.gguf")
        paths[-1].write_bytes(data)
    for path in paths:
        os.truncate(path, 2**30)  # the zeros take no room
    script = """
        import resource, sys, bpe, bpe.formats.table
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, -1))
        for path in sys.argv[1:]:
            try:
                print(bpe.load_encoding(path, engine="python").encode("ab"))
            except ValueError as error:
                print(error)
    """
    for wanted, line in zip(["[256]", *DAMAGED], python(script, *paths).split("\n"), strict=True):
        assert wanted in line


@pytest.mark.compiled
def test_the_compiled_twin_unpacks_the_same_strings(build):
    rng = random.Random(0)
    for _ in range(1000):
        strings = [rng.randbytes(rng.choice([0, 1, 7, 16, 17, 40])) for _ in range(6)]
        lengths = [rng.choices([len(s), 2**64 - 1, 3], [30, 1, 1])[0] for s in strings]
        block = b"".join(struct.pack("<Q", n) + s for n, s in zip(lengths, strings, strict=True))
        arguments = block[: rng.randint(0, 200)], rng.randint(0, 8)
        assert compiled.native.unpack_strings(*arguments) == header.unpack_strings(*arguments)


def test_without_compiled_code_and_with_a_token_longer_than_a_block(monkeypatch, tmp_path):
    path = ggufs.write(tmp_path / "a.gguf", **SMALL | {"tokens": ["c" * 2**19, "a", "b", "ab"]})
    wanted = bpe.load_encoding(path).definition
    monkeypatch.setattr(compiled, "native", None)
    assert bpe.load_encoding(path, engine="python").definition == wanted
    assert wanted.token_bytes(0) == b"c" * 2**19


def test_an_added_letter_that_also_spells_a_byte(tmp_path):
    types = [ggufs.USER_DEFINED if token == "ú" else ggufs.NORMAL for token in SMALL["tokens"]]
    ours = bpe.load_encoding(ggufs.write(tmp_path / "a.gguf", token_type=types, **SMALL))
    assert ours.encode("aú") == [97, 0xFA]
    assert ours.decode([97, 0xFA]) == "aú"
    ours.save(copy := tmp_path / "copy.json")
    assert hf.theirs(copy)("aúab") == [97, 0xFA, 256]


def test_a_rank_file_that_the_first_release_saved_under_such_a_name(tmp_path):
    bpe.train("ab", 257).save(tmp_path / "a")
    (tmp_path / "a.json").rename(tmp_path / "a.gguf.json")
    assert bpe.load_encoding((tmp_path / "a").rename(tmp_path / "a.gguf")).encode("ab") == [256]
