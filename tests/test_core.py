"""`Encoding`: published values, tiktoken's interface, and the cases where others go wrong."""

import copy
import inspect
import pickle

import numpy
import pytest
import tiktoken
import tiktoken.load
import tiktoken.model

import bpe
from tests.support.samples import ENGLISH, MIXED, bytes_plus

pytestmark = pytest.mark.usefixtures("vocabularies")

NAMES = tiktoken.list_encoding_names()
EOT = "<|endoftext|>"


@pytest.fixture
def cl100k(engine):
    return bpe.get_encoding("cl100k_base", engine=engine)


def outcome(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except (ValueError, KeyError, TypeError, OverflowError, AssertionError) as error:
        return type(error)


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("cl100k_base", " Conveyor", [100255]),
        (
            "cl100k_base",
            "One dollar and eighty-seven cents.",
            [4054, 18160, 323, 80679, 79125, 31291, 13],
        ),
        (
            "cl100k_base",
            "１ドル８７セント。",
            [20713, 45923, 33710, 66115, 66224, 64810, 52414, 1811],
        ),
        ("o200k_base", "お誕生日おめでとう", [8930, 9697, 243, 128225, 8930, 17693, 4344, 48669]),
        ("cl100k_base", "\U000323b0's", [172, 110, 236, 108, 6, 82]),
        ("cl100k_base", "a\udc80b", [64, 5809, 65]),
        ("cl100k_base", "\ud83e\udd8a", [9468, 99, 232]),
        ("cl100k_base", "", []),
    ],
    ids=ascii,
)
def test_known_ids_through_every_entry_point(name, text, ids, engine):
    enc = bpe.get_encoding(name, engine=engine)
    assert enc.encode(text) == enc.encode_ordinary(text) == ids
    assert enc.encode_to_numpy(text).tolist() == [token.id for token in enc.tokenize(text)] == ids
    assert enc.encode_batch([text]) == enc.encode_ordinary_batch([text]) == [ids]
    assert [enc.count(text)] == enc.count_batch([text]) == [len(ids)]


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("cl100k_base", "你好，世界！", 7),
        ("o200k_base", "你好，世界！", 4),
        ("r50k_base", "お誕生日おめでとう", 14),
        ("cl100k_base", "お誕生日おめでとう", 9),
    ],
)
def test_published_counts(name, text, count, engine):
    assert bpe.get_encoding(name, engine=engine).count(text) == count


def test_a_million_spaces(engine):
    assert bpe.get_encoding("o200k_base", engine=engine).count(" " * 1_000_000 + "x") == 7814


@pytest.mark.parametrize("name", NAMES)
def test_each_encoding_is_tiktokens(name):
    ours, theirs = bpe.get_encoding(name), tiktoken.get_encoding(name)
    for attribute in [
        *("name", "n_vocab", "max_token_value", "eot_token", "special_tokens_set"),
        *("_pat_str", "_special_tokens", "_mergeable_ranks"),
    ]:
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert repr(ours) == repr(theirs)
    assert ours.token_byte_values() == theirs.token_byte_values()
    text = "a ".join(sorted(theirs.special_tokens_set))
    assert ours.encode(text, allowed_special="all") == theirs.encode(text, allowed_special="all")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (bpe, tiktoken),
        (bpe.Encoding, tiktoken.Encoding),
        (bpe.load, tiktoken.load),
        (bpe.model, tiktoken.model),
    ],
)
def test_every_public_function_takes_tiktokens_arguments(ours, theirs):
    def arguments(function):
        found = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in found]

    functions = inspect.getmembers(theirs, inspect.isfunction)
    public = [(name, f) for name, f in functions if name == "__init__" or name[0] != "_"]
    assert public
    for name, function in public:
        wanted, found = arguments(function), arguments(getattr(ours, name))
        assert found[: len(wanted)] == wanted
        for _, kind, default in found[len(wanted) :]:  # no call of tiktoken's can reach these
            assert kind is inspect.Parameter.KEYWORD_ONLY
            assert default is not inspect.Parameter.empty


def test_the_names_of_the_encodings():
    assert bpe.list_encoding_names() == NAMES
    assert bpe.get_encoding("gpt2") is bpe.get_encoding("gpt2", engine="cython")
    assert outcome(bpe.get_encoding, "nope") is outcome(bpe.get_encoding, 3) is ValueError
    assert outcome(bpe.get_encoding, "gpt2", engine="rust") is ValueError


@pytest.mark.parametrize("allowed", ["all", set(), {EOT}, {"<|fim_prefix|>", "unknown"}])
@pytest.mark.parametrize("disallowed", ["all", (), None, [EOT], {"hello"}, frozenset([""])])
def test_special_token_rules(cl100k, allowed, disallowed):
    theirs = tiktoken.get_encoding("cl100k_base")
    options = {"allowed_special": allowed, "disallowed_special": disallowed}
    for text in ("hello", f"a {EOT} b", f"<|fim_prefix|>  {EOT}{EOT}", "<|endoftext|", "<|<|"):
        expected = outcome(theirs.encode, text, **options)
        assert outcome(cl100k.encode, text, **options) == expected
        assert outcome(lambda t: cl100k.encode_to_numpy(t, **options).tolist(), text) == expected
        assert outcome(lambda t: cl100k.encode_batch([t], **options)[0], text) == expected


def test_the_error_names_the_special_token(cl100k):
    with pytest.raises(ValueError, match=r"disallowed special token '<\|endoftext\|>'"):
        cl100k.encode(f"a{EOT}")
    assert cl100k.count(EOT) == len(cl100k.encode_ordinary(EOT)) > 1


def test_special_tokens_match_leftmost_then_longest(engine):
    enc = bytes_plus(special_tokens={"<k>": 300, "<k>b": 301, "x<": 302, "🦊": 303}, engine=engine)
    assert enc.encode("<k>b<k>", allowed_special="all") == [301, 300]
    assert enc.encode("x<k>", allowed_special="all") == [302, *b"k>"]
    assert enc.encode("<k>b", allowed_special={"<k>"}, disallowed_special=()) == [300, *b"b"]
    assert enc.encode("\ud83e\udd8a", allowed_special="all") == [303]


def test_two_special_tokens_may_share_an_id(engine):
    enc = bpe.get_encoding("o200k_harmony", engine=engine)
    ids = enc.encode("<|endofprompt|><|reserved_200018|>", allowed_special="all")
    assert ids == [200018, 200018]
    assert enc.decode(ids[:1]) == "<|endofprompt|>"


def test_a_piece_that_is_a_token_needs_no_merges(engine):
    enc = bytes_plus("xyz", engine=engine)
    assert (enc.encode("xyz"), enc.encode("xyzx")) == ([256], [120, 121, 122, 120])


def test_any_two_parts_that_spell_a_token_merge(engine):
    assert bytes_plus("ab", "bc", "abc", engine=engine).encode("abcd") == [258, 100]


@pytest.mark.parametrize("pattern", [r"\S+", r"\S*", "", r"(?=b)"])
def test_text_that_a_pattern_skips_is_kept(pattern, engine):
    assert bytes_plus(pattern=pattern, engine=engine).encode("a b c") == list(b"a b c")


def test_a_missing_byte_is_named(engine):
    ranks = {b"a": 0, b"ab": 1}
    enc = bpe.Encoding(
        "few", pat_str=bpe.patterns.GPT2, mergeable_ranks=ranks, special_tokens={}, engine=engine
    )
    assert enc.encode("aab") == [0, 1]
    for call in (enc.encode, enc.count, enc.encode_to_numpy, lambda t: enc.encode_batch([t])):
        for text in ("abb", "a" * 100 + "bb"):
            with pytest.raises(ValueError, match="0x62"):
                call(text)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"special_tokens": {"": 9}}, ValueError, "empty"),
        ({"special_tokens": {"<e>": 10**12}}, ValueError, "limit"),
        ({"mergeable_ranks": {b"a": 10**12}}, ValueError, "limit"),
        ({"mergeable_ranks": {b"a": -1}}, ValueError, "negative"),
        ({"mergeable_ranks": {b"a": 0, b"b": 0}}, ValueError, "same id"),
        ({"mergeable_ranks": {}}, ValueError, "no tokens"),
        ({"pat_str": "("}, ValueError, "not a valid regex"),
        ({"pat_str": "((a{999}){999}){999}"}, ValueError, "limit"),
        ({"explicit_n_vocab": 5}, AssertionError, "explicit_n_vocab"),
    ],
)
def test_bad_definitions_are_refused(options, error, cause, engine):
    good = {"pat_str": ".", "mergeable_ranks": {b"a": 0}, "special_tokens": {}}
    with pytest.raises(error, match=cause):
        bpe.Encoding("bad", **good | options, engine=engine)


@pytest.mark.parametrize("text", [None, b"bytes", 3, ["a"]])
def test_text_must_be_a_str(cl100k, text):
    for call in (cl100k.encode, cl100k.encode_ordinary, cl100k.count, cl100k.split):
        assert outcome(call, text) is TypeError
    assert outcome(cl100k.encode_batch, ["a", text]) is TypeError


def test_a_subclass_of_str_is_text(cl100k):
    assert cl100k.encode(numpy.str_("hello 世界")) == cl100k.encode("hello 世界")


@pytest.mark.parametrize(
    "ids",
    [
        *([100256], [-1], [10**9], [2**31], [2**32], [10**30], [1.0], ["1"], [None], "ab", 5, []),
        *([9468], [100257, 9468, 99, 232], (1, True), range(9), b"ab", [58040] * 40_000),
        numpy.array([15339, 1917], numpy.uint32),
        [numpy.int64(15339), 1917],
    ],
    ids=lambda ids: repr(ids)[:30],
)
def test_decoding_gives_tiktokens_result_or_exception(cl100k, ids):
    theirs = tiktoken.get_encoding("cl100k_base")
    for method in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
        assert outcome(getattr(cl100k, method), ids) == outcome(getattr(theirs, method), ids)
    for errors in ("strict", "ignore"):
        assert outcome(cl100k.decode, ids, errors) == outcome(theirs.decode, ids, errors)


def test_the_remaining_methods_agree_with_tiktoken(cl100k):
    theirs = tiktoken.get_encoding("cl100k_base")
    batch = theirs.encode_batch([MIXED, "", "hi"])
    for method, argument in [
        *(("encode_single_token", token) for token in ("hello", b"\xff", EOT, "no such", "")),
        *(("decode_single_token_bytes", n) for n in (0, 100257, 100256, -1)),
        *(("is_special_token", n) for n in (0, 100257, "a")),
        ("decode_with_offsets", batch[0]),
        ("decode_batch", batch),
        ("decode_bytes_batch", batch),
        ("_encode_single_piece", "hello worldqq"),
        ("_encode_only_native_bpe", MIXED),
    ]:
        expected = outcome(getattr(theirs, method), argument)
        assert outcome(getattr(cl100k, method), argument) == expected


@pytest.mark.parametrize("text", ["", "a", "a<|endoftext|>"])
def test_an_array_is_a_plain_one_of_its_own(cl100k, text):
    array = cl100k.encode_to_numpy(text, allowed_special="all")
    assert type(array) is numpy.ndarray and array.dtype.char == "I"
    assert array.flags.writeable and array.flags.owndata
    assert array.tolist() == cl100k.encode(text, allowed_special="all")


def test_numpy_is_imported_only_for_the_first_array(python):
    script = """
        import sys, bpe
        enc = bpe.get_encoding("cl100k_base")
        print(enc.encode("a"), "numpy" in sys.modules, repr(enc.encode_to_numpy("a")))
    """
    assert python(script) == "[64] False array([64], dtype=uint32)"


def test_extending_an_encoding_as_tiktokens_readme_does(cl100k):
    extended = bpe.Encoding(
        name="cl100k_im",
        pat_str=cl100k._pat_str,
        mergeable_ranks=cl100k._mergeable_ranks,
        special_tokens={**cl100k._special_tokens, "<|im_start|>": 100264},
    )
    assert extended.encode("<|im_start|>hello", allowed_special="all") == [100264, 15339]


def test_tokens_know_their_places(cl100k):
    assert cl100k.split("Hi,  世界") == ["Hi", ",", " ", " 世界"]
    tokens = cl100k.tokenize("你好，世界！")
    assert [token[1:] for token in tokens[3:5]] == [
        (b"\xe4\xb8", (9, 11), (3, 4)),
        (b"\x96", (11, 12), (3, 4)),
    ]


def test_a_stream_decoder_waits_for_whole_characters(cl100k):
    decoder = cl100k.stream_decoder()
    assert [decoder.feed([n]) for n in (9468, 99, 232, 9468)] == ["", "", "🦊", ""]
    assert (decoder.flush(), decoder.feed([64]), decoder.flush()) == ("\ufffd", "a", "")


def test_pickling(cl100k, engine):
    assert len(pickle.dumps(cl100k)) < 200
    assert pickle.loads(pickle.dumps(cl100k)) is cl100k
    trained = bpe.train(ENGLISH[:9000], 400, special_tokens=[EOT], engine=engine)
    text = MIXED + EOT
    for twin in (pickle.loads(pickle.dumps(trained)), copy.deepcopy(trained)):
        assert twin.definition.pattern.shape is trained.definition.pattern.shape
        assert (twin.engine, twin.summary) == (engine, trained.summary)
        assert twin.encode(text, allowed_special="all") == trained.encode(
            text, allowed_special="all"
        )


def test_models_resolve_as_in_tiktoken():
    tables = tiktoken.model.MODEL_TO_ENCODING, tiktoken.model.MODEL_PREFIX_TO_ENCODING
    for model in [*tables[0], *(prefix + "x" for prefix in tables[1])]:
        assert bpe.encoding_name_for_model(model) == tiktoken.encoding_name_for_model(model)


@pytest.mark.parametrize(
    "model", ["ft:gpt-4.1-mini-2025-04-14:org::id", "gpt-4.5", "openai/gpt-4o"]
)
def test_models_that_tiktoken_gets_wrong(model):
    assert bpe.encoding_for_model(model).name == "o200k_base"


@pytest.mark.parametrize("model", ["gpt-6", "claude-sonnet-4-5"])
def test_models_without_a_public_tokenizer(model):
    with pytest.raises(KeyError, match="not public"):
        bpe.encoding_for_model(model)


def test_tiktokens_plugins_are_found(tmp_path, python):
    (tmp_path / "tiktoken_ext").mkdir()
    (tmp_path / "tiktoken_ext" / "mine.py").write_text(
        "ENCODING_CONSTRUCTORS = {'mine': lambda: dict("
        "name='mine', pat_str='.', mergeable_ranks={b'a': 7}, special_tokens={})}"
    )
    script = """
        import sys
        sys.path.append(sys.argv[1])
        import bpe
        print(bpe.list_encoding_names()[-1], bpe.get_encoding("mine").encode("a"))
    """
    assert python(script, tmp_path) == "mine [7]"


def test_langchain_splits_the_same_with_bpe_for_tiktoken(python):
    script = """
        import json, sys
        sys.modules["tiktoken"] = __import__(sys.argv[1])
        from langchain_text_splitters import RecursiveCharacterTextSplitter, TokenTextSplitter
        from tests.support.samples import ENGLISH, MIXED
        text, sizes = ENGLISH[:20_000] + MIXED * 5, dict(chunk_size=50, chunk_overlap=7)
        by_tokens = TokenTextSplitter(model_name="gpt-4o", **sizes)
        by_lines = RecursiveCharacterTextSplitter.from_tiktoken_encoder(**sizes)
        assert type(by_tokens._tokenizer).__module__.startswith(sys.argv[1])
        print(json.dumps(by_tokens.split_text(text) + by_lines.split_text(text)))
    """
    chunks = python(script, "bpe")
    assert len(chunks) > 40_000
    assert chunks == python(script, "tiktoken")


@pytest.mark.parametrize("text", ["hi", "<|endoftext|>", ""])
@pytest.mark.parametrize(
    "choice",
    [
        {"allowed_special": "<|endoftext|>"},
        {"allowed_special": "<|endoftext|>", "disallowed_special": ()},
        {"allowed_special": "", "disallowed_special": ()},
        {"allowed_special": None},
        {"allowed_special": True},
        {"allowed_special": b"all"},
        {"disallowed_special": "<|endoftext|>"},
    ],
    ids=str,
)
def test_a_wrong_choice_of_special_tokens_is_refused_on_any_text(engine, text, choice):
    enc = bpe.get_encoding("gpt2", engine=engine)
    enc.encode("hi", allowed_special=set("<|endoftext|>"))
    for method in (enc.encode, enc.encode_to_numpy, enc.encode_with_unstable):
        with pytest.raises(TypeError):
            method(text, **choice)
    with pytest.raises(TypeError):
        enc.encode_batch([text], **choice)
