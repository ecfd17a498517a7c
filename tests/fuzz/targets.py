"""Coverage-guided fuzzing of the compiled code against the reference. `scripts/sanitize` runs it.

python -m tests.fuzz.targets TARGET [libFuzzer's options]
"""

import json
import random
import struct
import sys
import tempfile
import warnings
from array import array
from contextlib import suppress
from functools import cache
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bpe"]):
    import bpe
    from bpe import _portable
    from bpe.engines import compiled, make_engine
    from bpe.engines.splitters import choose_splitter
    from bpe.formats import table
    from bpe.formats import tekken as tekken_reading  # noqa: F401
    from bpe.formats.gguf import header, reading  # noqa: F401
    from bpe.formats.huggingface import tokenizer_json
    from bpe.formats.sentencepiece import model  # noqa: F401
    from bpe.spec.definition import Definition
    from bpe.text.character_map import Rules
    from bpe.text.shapes import KNOWN_SHAPES
    from bpe.text.splitting import Pattern

from tests.support import added_tokens, ggufs, regexes
from tests.support import characters as character_files
from tests.support import pieces as piece_models
from tests.support.characters import FALLBACKS
from tests.support.samples import ENGLISH, FRAGMENTS, MIXED
from tests.support.unpacking import check_both_ways_agree, check_rank_readers_agree

SAMPLE = ENGLISH[:300] + MIXED
TOY = bpe.train([ENGLISH[:9000], MIXED * 5, "=" * 99], 900, special_tokens=["<e>"]).definition
SMALL = bpe.train("abab aab 世世", 262, special_tokens=["<e>"])
LETTERS = "".join(regexes.ALPHABETS)
FOLDER = tempfile.TemporaryDirectory()


def all_engines(definition):
    """The reference, this processor's build, and the portable build with a tiny cache."""
    engines = [make_engine("python", definition), compiled.make_engine(definition)]
    native, compiled.native = compiled.native, _portable
    engines.append(compiled.make_engine(definition, 16))
    compiled.native = native
    return engines


def agree(engines, method, *arguments):
    outcomes = []
    for engine in engines:
        try:
            outcomes.append(getattr(engine, method)(*arguments))
        except (ValueError, KeyError, OverflowError) as error:
            outcomes.append(type(error))
    assert outcomes == outcomes[:1] * len(engines), (method, arguments, outcomes)


BY_PATTERN = [all_engines(Definition("toy", TOY.vocabulary, Pattern.of(*s))) for s in KNOWN_SHAPES]


def text_from(data):
    if data[:1] < b"\x40":
        return data[1:].decode(errors="replace")
    return "".join(FRAGMENTS[byte % len(FRAGMENTS)] for byte in data[1:])


def split(data):
    engines, text = BY_PATTERN[sum(data[:1]) % len(BY_PATTERN)], text_from(data[1:])
    agree(engines, "split", text)
    agree(engines, "encode", text)


def decode(data):
    numbers = array("h", data[1 : 1 + (len(data) - 1) // 2 * 2])
    is_wild = data[:1] < b"\x20"
    ids = [n << data[0] if is_wild else n % (TOY.max_id + 1) for n in numbers]
    agree(DECODERS, "decode_bytes", ids)
    agree(DECODERS, "decode", tuple(ids), "replace")
    for token_id in ids[:4]:
        agree(DECODERS, "decode_token", token_id)


def parse(data):
    """A file is refused with ValueError, or it loads and both engines agree on it."""
    compiled.unpack_rank_file(data)
    check_rank_readers_agree(data)
    path = Path(FOLDER.name, "vocabulary")
    path.write_bytes(data)
    with suppress(ValueError):
        definition = table.read(path, "gpt2")
        engines = all_engines(definition)
        tokens = b" ".join(definition.vocabulary.token_list()[-20:])
        for piece in (tokens, tokens.replace(b" ", b"")):
            agree(engines, "encode_piece", piece)
            agree(engines, "encode", piece.decode(errors="ignore"))
        bpe.Encoding.from_definition(definition).encode(SAMPLE, allowed_special="all")
        json.loads(tokenizer_json.dump(definition))


def train(data):
    ties = ["ids", "huggingface", "cs336"][sum(data[:1]) % 3]
    texts, longest = ["ab", *text_from(data[2:]).split(",")], sum(data[1:2]) or None
    fast, slow = (
        bpe.train(texts, 400, ties=ties, max_token_length=longest, engine=engine)
        for engine in ("cython", "python")
    )
    assert (fast._mergeable_ranks, fast.summary) == (slow._mergeable_ranks, slow.summary)


def tokens(data):
    """The first few words are strings to find in the rest. All of them seed a whole encoding."""
    *strings, text = data.decode(errors="ignore").split(",", 5)
    found = [list(engine.finder(list(filter(None, strings))).find_all(text)) for engine in DECODERS]
    assert found[0] == found[1] == found[2]
    added_tokens.check_engines_agree(random.Random(data))


def regex(data):
    """A regex is refused with ValueError, or its pieces are tiktoken's."""
    regexes.agrees_with_tiktoken(data.decode(errors="ignore")[:40])


def automaton(data):
    """The first bytes choose a pattern of up to three steps, and the rest are the text."""
    rng = random.Random(data[:2])
    pattern = Pattern(tuple(regexes.random_step(rng) for _ in range(rng.randint(1, 3))))
    with suppress(ValueError):  # we refuse this regex, or it is too slow for the reference
        if choose_splitter(pattern).automaton:
            engines = all_engines(Definition("toy", TOY.vocabulary, pattern))
            text = "".join(LETTERS[byte % len(LETTERS)] for byte in data[3:])
            text *= 1 if data[2:3] < b"\xf8" else 9000 // max(len(text), 90)  # past a window
            engines[0].split(text)
            agree(engines, "split", text)
            agree(engines, "encode", text)


def unpack(data):
    """The compiled reader of a tokenizer.json agrees with Python's parser."""
    check_both_ways_agree(data, FOLDER.name)


def characters(data):
    """The first bytes choose a vocabulary of characters, and the rest are the text."""
    engines = _with_characters(sum(data[:1]) % 8, sum(data[1:2]) % len(FALLBACKS))
    parts = character_files.FRAGMENTS
    agree(engines, "encode", "".join(parts[byte % len(parts)] for byte in data[2:]))
    agree(engines, "merge", data[2:].decode(errors="ignore").encode())


@cache
def _with_characters(seed, fallback):
    style = ["gemma", "words"][seed % 2]
    content = character_files.document(style, list(FALLBACKS)[fallback], seed)
    as_read = json.loads(json.dumps(content | {"added_tokens": []}))
    return all_engines(tokenizer_json.from_json(as_read, "toy"))


def pieces(data):
    """A SentencePiece model is refused with ValueError, or it loads. Both readers of it agree."""
    piece_models.check_both_readers_agree(data)
    parse(data)


def character_map(data):
    """The first bytes overwrite parts of a small map. It is refused, or it rewrites any text."""
    damaged = bytearray(piece_models.editable("own rules").normalizer_spec.precompiled_charsmap)
    for edit in struct.iter_unpack("<HB", data[: len(data) // 3 * 3]):
        damaged[edit[0] % len(damaged)] = edit[1]
    if (survey := piece_models.check_both_surveys_agree(bytes(damaged))) is None:
        return
    rules = Rules(bytes(damaged), survey, frozenset())
    text = "".join(piece_models.RULES) + data.decode(errors="ignore")
    assert all(start < end for start, end, _ in rules.matches(text))
    "".join(rules.rewrite(text)).encode()


def gguf(data):
    """The data follows the start of a GGUF. Both readers of its strings agree, too."""
    assert compiled.native.unpack_strings(data, 9) == header.unpack_strings(data, 9)
    parse(b"GGUF\3\0\0\0" + data[8:])


def tekken(data):
    """Few edits of JSON's bytes leave it valid, so these bytes also choose edits of its values."""
    parse(data)
    content = small_tekken()
    config, vocab = content["config"], content["vocab"]
    places = [(part, key) for part in (config, *vocab, *content["special_tokens"]) for key in part]
    for place, value in zip(data[:8:2], data[1:8:2], strict=False):
        part, key = places[place % len(places)]
        texts = ["", "<s>", "YQ==", "v1", "v99", data[8:40].decode(errors="ignore")]
        values = [*texts, *range(-1, 9), 2**32, 2**70, None, []]
        part[key] = values[value % len(values)]
    parse(json.dumps(content).encode())


def small_tekken():
    config = {"pattern": r"\w+|\W", "version": "v13"}
    config |= {"default_vocab_size": 7, "default_num_special_tokens": 3}
    vocab = [{"rank": n, "token_bytes": t} for n, t in enumerate(["YQ==", "Yg==", "IA==", "YWI="])]
    return {"config": config, "vocab": vocab, "special_tokens": [{"rank": 0, "token_str": "<s>"}]}


def small_ggufs():
    tokens = ["<s>", "a", "b", "▁", "\n", "ab", "▁a", "\n\n"]
    fields = {"tokens": tokens, "token_type": [3, *[1] * 6, 4], "bos_token_id": 0}
    for style in [
        {"model": "gpt2", "pre": "llama-bpe", "merges": ["a b"]},
        {"model": "gemma4", "merges": ["a b", "▁ a", "\n \n"]},
        {"model": "llama", "scores": [0.0] * 6 + [-1.0, -2.0]},
    ]:
        yield ggufs.write(Path(FOLDER.name, "seed"), **fields, **style).read_bytes()


def seed_files():
    yield from small_ggufs()
    yield json.dumps(small_tekken()).encode()
    yield piece_models.train(["ab aab 世世"], **piece_models.OPTIONS["own rules"])
    yield json.dumps(character_files.document("llama 2", "fused"), ensure_ascii=False).encode()
    document = json.loads(tokenizer_json.dump(SMALL.definition))
    model = document["model"]
    model["vocab"] = {t: n for t, n in model["vocab"].items() if n > 255 or t in "abĠä¸ĸ"}
    yield json.dumps(document).encode()
    yield b"YQ== 0\nYg== 1\nYWI= 2\nYWJh 3\n5LiW 7\n5Lg= 5\n"
    yield b"\1\1" + MIXED.encode()


DECODERS = all_engines(TOY)

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "training stopped|the text needs")
    corpus = Path(FOLDER.name, "corpus")
    corpus.mkdir()
    for number, seed in enumerate(seed_files()):
        (corpus / str(number)).write_bytes(seed)
    targets = split, decode, parse, train, tokens, regex, automaton, unpack, characters
    targets += pieces, character_map, gguf, tekken
    target = {function.__name__: function for function in targets}[sys.argv[1]]
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], target)
    atheris.Fuzz()
