"""Small SentencePiece models, trained by sentencepiece itself, and hard text for them."""

import io
import random
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from bpe.engines import compiled
from bpe.formats.sentencepiece.contents import read_contents
from bpe.formats.sentencepiece.stages import surveyed
from bpe.text.double_array import Trie, survey
from tests.support.samples import ENGLISH

FRAGMENTS = [
    *"abetAE1.,<>世界語ü▁▁\t\n\r\0\x01\u200b\u3000\xa0\ufeff\ufffd😀𝐀ﬁ㍻，¨ｶﾞ\u0301\u0323\u0338",
    *["the", " the", "ab", "ing", "e\u0301", "\u1112\u1161", "\u11ab", "<m>", "<ﬁ>", "a▁b"],
    *[" "] * 8,
    *["  ", "   ", "<unk>"],
]
SYMBOLS = ["<m>", "<m", "<ﬁ>", "\n", "▁▁", "a▁b", "▁1", "\u0301a", "e t"]
RULES = {"ab": "x", "abe": "", "a": "A", " t": "T", "1": " 1 ", "世界": "▁", "\t": " ", "ng": "n"}
BARE = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
OPTIONS = {
    "default": {},
    "nfkc": {"normalization_rule_name": "nfkc", "byte_fallback": True},
    "case folding": {"normalization_rule_name": "nmt_nfkc_cf", "unk_surface": "?!"},
    "own rules": {"normalization_rule_tsv": RULES, "user_defined_symbols": ["be", "<m>"]},
    "symbols": {"user_defined_symbols": SYMBOLS, "control_symbols": ["<c>", "ü"]},
    "no squeezing": {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True},
    "no dummy": {"add_dummy_prefix": False, "unk_surface": ""},
    "only the map": {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
    "suffix": {"treat_whitespace_as_suffix": True},
    "bare suffix": BARE | {"treat_whitespace_as_suffix": True},
    "only squeezing": {"normalization_rule_name": "identity", "split_by_whitespace": False},
    "llama": BARE | {"byte_fallback": True, "split_digits": True},
    "llama with unknowns": BARE,
    "llama with symbols": BARE | {"byte_fallback": True, "user_defined_symbols": SYMBOLS},
    "gemma": BARE
    | {"byte_fallback": True, "add_dummy_prefix": False, "user_defined_symbols": ["<m>", "\n"]},
    "denormalizer": {"denormalization_rule_tsv": RULES, "unk_id": 3, "bos_id": -1},
}


def texts(count, longest=12, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randint(0, longest))) for _ in range(count)]


def train(lines=None, **options):
    lines = lines or [*ENGLISH[:3000].splitlines(), *["世界 é 1. ab  ab, ﬁ   the"] * 9]
    size = 150 + 256 * options.get("byte_fallback", False)
    usual = {"model_type": "bpe", "vocab_size": size, "hard_vocab_limit": False, "num_threads": 1}
    with tempfile.TemporaryDirectory() as folder, io.BytesIO() as model:
        for name, rules in options.items():
            if name.endswith("_tsv"):
                rows = (f"{_points(old)}\t{_points(new)}\n" for old, new in rules.items())
                options[name] = str(Path(folder, name))
                Path(folder, name).write_text("".join(rows))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=model, minloglevel=2, **usual | options
        )
        return model.getvalue()


def _points(text):
    return " ".join(f"{ord(character):X}" for character in text)


@cache
def trained(name):
    return train(**OPTIONS[name])


def editable(name):
    return ModelProto.FromString(trained(name))


def check_both_surveys_agree(data):
    """Return the survey of a character map, or None if it is refused."""

    def outcome(survey):
        try:
            return survey()
        except ValueError:
            return None

    quick = outcome(lambda: surveyed(data))
    assert outcome(lambda: survey(Trie(data))) == quick
    return quick


def check_both_readers_agree(data):
    def outcome():
        try:
            contents = read_contents(data)
        except ValueError as error:
            return str(error)
        return contents._replace(scores=contents.scores.tobytes())

    quick = outcome()
    with patch.object(compiled, "native", None):
        assert outcome() == quick
