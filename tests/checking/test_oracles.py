"""`verify` picks each format's own library, and that library reads the file itself."""

import json

import pytest

import bpe
from tests.formats.test_gguf import SMALL
from tests.formats.test_tekken_and_kimi import kimi_folder, tekken, written
from tests.support import ggufs, pieces
from tests.support import huggingface as hf


def a_model(folder, name="llama"):
    (folder / "tokenizer.model").write_bytes(pieces.trained(name))
    return folder


def a_gguf(folder):
    tokens, types = [*SMALL["tokens"], "<s>"], [ggufs.NORMAL] * 257 + [ggufs.CONTROL]
    return ggufs.write(folder / "a.gguf", **SMALL | {"tokens": tokens, "token_type": types})


FILES = {
    "tokenizers": lambda folder: hf.written(folder, hf.document(["ab"])),
    "sentencepiece": a_model,
    "mistral-common": lambda folder: written(folder, tekken()),
    "tiktoken": kimi_folder,
    "llama.cpp": a_gguf,
}
ORACLES = [*list(FILES)[:-1], pytest.param("llama.cpp", marks=pytest.mark.real_files)]
TEXTS = ["ab and the 世界", "a<s> b[BOS]"]


def test_comparing_nothing_is_no_pass():
    with pytest.raises(ValueError, match="there is no text to verify"):
        bpe.verify(bpe.train("abab", 257), iter([]))


@pytest.mark.parametrize("oracle", ORACLES)
def test_each_format_gets_its_own_library(oracle, tmp_path):
    encoding = bpe.load_encoding(FILES[oracle](tmp_path))
    for special in (False, True):
        report = bpe.verify(encoding, TEXTS, special=special)
        assert (report.oracle, report.ok) == (oracle, True)


@pytest.mark.parametrize("oracle", ORACLES)
def test_a_misread_file_shows(oracle, tmp_path):
    right = bpe.load_encoding(FILES[oracle](tmp_path)).definition
    wrong = right._replace(vocabulary=bpe.train("a", 256).definition.vocabulary)
    report = bpe.verify(bpe.Encoding.from_definition(wrong), TEXTS[:1])
    assert (report.oracle, report.differing_texts) == (oracle, 1)


def test_sentencepiece_is_told_of_the_tokens_that_a_folder_adds(tmp_path):
    listed = {"406": hf.added("<t>", "rstrip"), "407": hf.added("<u>", "special")}
    config = {"added_tokens_decoder": listed}
    (a_model(tmp_path) / "tokenizer_config.json").write_text(json.dumps(config))
    encoding = bpe.load_encoding(tmp_path)
    for special in (False, True):
        assert bpe.verify(encoding, ["a<t>  b<u> c"], special=special).ok


def test_a_changed_vocabulary_is_checked_as_a_copy(tmp_path):
    extended = bpe.train("zq zq", 407, base=a_model(tmp_path))
    report = bpe.verify(extended, ["zq ab"])
    assert (report.oracle, report.ok) == ("tokenizers", True)
    with pytest.raises(ValueError, match=r"as it was read from a \.model"):
        bpe.verify(extended, ["zq"], against="sentencepiece")
    extended = bpe.train("zq zq", 151, base=a_model(tmp_path, "default"))
    with pytest.warns(RuntimeWarning, match="no other library can hold"):
        assert bpe.verify(extended, ["zq ab"]).oracle == "reference"


def test_without_its_library_the_check_says_that_it_is_weaker(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    encoding = bpe.load_encoding(a_gguf(tmp_path))
    with pytest.warns(RuntimeWarning, match="llama.cpp is not installed"):
        assert bpe.verify(encoding, TEXTS).oracle == "reference"
    with pytest.raises(ImportError, match="conda-forge llama"):
        bpe.verify(encoding, TEXTS, against="llama.cpp")
