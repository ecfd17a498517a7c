"""A model's leading and closing tokens, roles and templates: read, used and kept."""

import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
import tokenizers

import bpe
from bpe import dataset
from bpe.corpus import shards
from bpe.spec.model_settings import ModelSettings
from tests.support import huggingface as hf
from tests.support.huggingface import added, document, written
from tests.support.vocabularies import HUB_MODELS, from_hub, open_model

release = hf.release

CONFIG = "tokenizer_config.json"
TOKENS = [added("<s>", "special", id=257), added("</s>", "special", id=258)]
ENDS = {"cls": ["<s>", 257], "sep": ["</s>", 258]}


def template(single, pair):
    def items(text):
        kinds = {"A": "Sequence", "B": "Sequence"}
        places = [word.split(":") for word in text.split()]
        return [{kinds.get(t, "SpecialToken"): {"id": t, "type_id": int(n)}} for t, n in places]

    tokens = {text: {"id": text, "ids": [n], "tokens": [text]} for text, n in ENDS.values()}
    tokens["both"] = {"id": "both", "ids": [258, 257], "tokens": ["</s>", "<s>"]}
    fields = {"single": items(single), "pair": items(pair), "special_tokens": tokens}
    return {"type": "TemplateProcessing", **fields}


def in_turn(*processors):
    return {"type": "Sequence", "processors": list(processors)}


LEADING = template("<s>:0 A:0", "<s>:0 A:0 </s>:0 </s>:1 B:1")
ROBERTA = {"type": "RobertaProcessing", **ENDS, "trim_offsets": True, "add_prefix_space": False}
BERT = {"type": "BertProcessing", **ENDS}
PROCESSORS = {
    "none": None,
    "bytes": hf.BYTE_LEVEL,
    "leading": LEADING,
    "several ids": template("both:0 A:0 both:0 <s>:0", "A:0 both:0 B:1"),
    "roberta": ROBERTA,
    "bert": BERT,
    "llama 3": in_turn(hf.BYTE_LEVEL, LEADING),
}


def model_folder(folder, processor=LEADING, **config):
    folder.mkdir(exist_ok=True)
    written(folder, document(["ab"], added_tokens=TOKENS, post_processor=processor))
    written(folder, {"bos_token": "<s>", "eos_token": "</s>", **config}, CONFIG)
    return folder


def with_ends(path, *texts):
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    if hf.IS_1:
        return tokenizer.compile().encode(texts if texts[1:] else texts[0])
    return tokenizer.encode(*texts)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_post_processor_is_followed_and_kept(name, release, tmp_path):
    path = model_folder(tmp_path / "m", PROCESSORS[name], chat_template="x") / "tokenizer.json"
    for _ in range(2):
        encoding = bpe.load_encoding(path)
        encoding.save(tmp_path / "ranks")
        bpe.load_encoding(tmp_path / "ranks").save(tmp_path / "copy.json")
        for text in ("", "ab c"):
            ids = encoding.encode(text, add_special_tokens=True)
            assert ids == with_ends(path, text).ids == with_ends(tmp_path / "copy.json", text).ids
        pair, again = with_ends(path, "a", "b"), with_ends(tmp_path / "copy.json", "a", "b")
        assert (pair.ids, pair.type_ids) == (again.ids, again.type_ids)
        assert bpe.load_encoding(tmp_path / "copy.json").chat_template == "x"
        hf.as_saved(path)  # release 1.0 makes it format 2.0


@pytest.mark.parametrize("order", [(LEADING, ROBERTA), (ROBERTA, LEADING), (LEADING, LEADING)])
def test_several_post_processors_that_add_tokens(order, tmp_path):
    path = model_folder(tmp_path, in_turn(*order)) / "tokenizer.json"
    assert bpe.load_encoding(path).encode("a", add_special_tokens=True) == with_ends(path, "a").ids


def test_every_method_adds_the_same_tokens(engine, tmp_path):
    encoding = bpe.load_encoding(model_folder(tmp_path, BERT), engine=engine)
    options = {"add_special_tokens": True, "allowed_special": "all"}
    for text, ids in [("", [257, 258]), ("abc<s>", [257, 256, 99, 257, 258])]:
        assert encoding.encode(text, **options) == ids
        assert encoding.encode(text, allowed_special="all") == ids[1:-1]
        assert encoding.encode_batch([text, text], **options) == [ids, ids]
        array = encoding.encode_to_numpy(text, **options)
        assert (array.tolist(), array.dtype) == (ids, numpy.uint32)
        assert [encoding.count(text, **options)] == encoding.count_batch([text], **options)
        assert encoding.count(text, **options) == len(ids)
    ids, offsets = encoding.encode_with_offsets("abc", add_special_tokens=True)
    assert ids.tolist() == [257, 256, 99, 258]
    assert offsets.tolist() == [[0, 0], [0, 2], [2, 3], [3, 3]]
    with pytest.raises(ValueError, match="<s>"):
        encoding.encode("<s>", add_special_tokens=True)


def test_the_commands(run, tmp_path):
    model_folder(tmp_path / "m", BERT, chat_template="x", model_max_length=2048)
    command = "encode", "-e", "m", "-t", "ab", "-t", "", "--add-special-tokens"
    assert run(*command).out == "257 256 258\n257 258\n"
    assert run(*command, "--json").out == "[257, 256, 258]\n[257, 258]\n"
    run(*command, "--eot-token", "<s>", "-o", "ids.npy")
    assert numpy.load("ids.npy").tolist()[:6] == [257, 256, 258, 257, 257, 258]
    assert run("vocab", "-e", "m").out.splitlines()[1:7] == [
        *("bos token: <s> (257)", "eos token: </s> (258)"),
        *("before each text: <s> (257)", "after each text: </s> (258)"),
        *("chat template: default", "context length: 2,048"),
    ]
    assert json.loads(run("vocab", "-e", "m", "--json").out)["chat_template"] == "x"


@pytest.mark.parametrize("has_workers", [False, True])
def test_a_long_document_gets_its_tokens_once(has_workers, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 2**19)
    encoding = bpe.load_encoding(model_folder(tmp_path / "m", BERT))
    texts = {"a.txt": "ab cd\n" * 400_000, "b.txt": "ab"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    files, output = [tmp_path / name for name in texts], tmp_path / "ids.npy"
    with ThreadPoolExecutor(1) as pool:
        executor = pool if has_workers else None
        dataset.encode_files(encoding, files, output, add_special_tokens=True, executor=executor)
    arrays = [encoding.encode_to_numpy(text, add_special_tokens=True) for text in texts.values()]
    assert numpy.array_equal(numpy.load(output), numpy.concatenate(arrays))


@pytest.mark.parametrize("name", ["copy.json", "copy.tiktoken", "copy/"])
def test_every_format_keeps_the_settings_of_an_extended_model(name, tmp_path):
    templates = [{"name": "default", "template": "a\r\n"}, {"name": "tool_use", "template": "é"}]
    folder = model_folder(
        tmp_path / "m", ROBERTA, chat_template=templates, pad_token="</s>", model_max_length=99
    )
    written(folder, {"text_config": {"max_position_embeddings": 64.0}}, "config.json")
    model = bpe.load_encoding(folder).definition.model
    assert model[:6] == ((257,), (258,), 257, 258, "a\r\n", 64)
    assert (model.roles["pad_token"], model.templates["tool_use"]) == (258, "é")
    extended = pickle.loads(pickle.dumps(bpe.train("xyz xyz", 261, base=folder)))
    extended.save(f"{tmp_path}/{name}")
    again = bpe.load_encoding(tmp_path / name).definition.model
    assert again._replace(options=None) == model._replace(options=None)
    assert json.loads(again.options)["model_max_length"] == 99


def test_a_named_file_gains_settings_but_no_token(tmp_path):
    model_folder(tmp_path, chat_template="x", added_tokens_decoder={"259": added("<t>")})
    whole, alone = bpe.load_encoding(tmp_path), bpe.load_encoding(tmp_path / "tokenizer.json")
    assert (whole.encode("<t>"), alone.encode("<t>")) == ([259], list(b"<t>"))
    assert (alone.bos_token_id, alone.eos_token_id, alone.chat_template) == (257, 258, "x")
    assert bpe.verify(whole, ["a<t>"]).ok
    assert bpe.verify(alone, ["a<t>"]).ok
    stranger = bpe.load_encoding(shutil.copy(tmp_path / "tokenizer.json", tmp_path / "other.json"))
    assert (stranger.bos_token_id, stranger.chat_template) == (None, None)
    alone.with_settings(chat_template="own").save(tmp_path / "tokenizer.json")
    assert bpe.load_encoding(tmp_path / "tokenizer.json").chat_template == "own"


def test_a_config_names_the_tokens_of_a_rank_file(tmp_path):
    shutil.copy(open_model("llama-3"), tmp_path)
    listed = {"128002": added("<|image|>", "special"), "128300": added("<new>", "special")}
    written(tmp_path, {"added_tokens_decoder": listed, "eos_token": "<|eot_id|>"}, CONFIG)
    written(tmp_path, {"chat_template": "x"}, "chat_template.json")
    encoding = bpe.load_encoding(tmp_path)
    ids = encoding.encode("<|image|><new>", allowed_special="all", add_special_tokens=True)
    assert ids == [128000, 128002, 128300]
    assert "<|reserved_special_token_0|>" not in encoding.special_tokens_set
    assert (encoding.eos_token_id, encoding.chat_template) == (128009, "x")


@pytest.mark.parametrize(("name", "bos"), [("llama-3", 128000), ("llama-4", 200000)])
def test_llamas_own_files(name, bos):
    encoding = bpe.load_encoding(open_model(name))
    assert (encoding.bos_token_id, encoding.eos_token_id) == (bos, bos + 1)
    assert encoding.encode("", add_special_tokens=True) == [bos]


def test_robertas_pair_of_files(tmp_path):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(from_hub(HUB_MODELS["roberta"], name), tmp_path)
    for source in (tmp_path, tmp_path / "vocab.json"):
        encoding = bpe.load_encoding(source)
        assert encoding.encode("<s>a</s>", allowed_special="all") == [0, 102, 2]
        assert encoding.encode("a", add_special_tokens=True) == [0, 102, 2]
        assert (encoding.bos_token_id, encoding.eos_token_id) == (0, 2)


def test_other_special_tokens_leave_no_stale_id(tmp_path):
    folder = model_folder(tmp_path / "m", ROBERTA)
    for tokens, ids, bos, eos in [
        ({"<s>": 258, "</s>": 257}, [258, 97, 257], 258, 257),
        ({"<other>": 257, "</s>": 300}, [97, 300], None, 300),
        ({}, [97], None, None),
    ]:
        encoding = bpe.load_encoding(folder, special_tokens=tokens)
        assert (encoding.bos_token_id, encoding.eos_token_id) == (bos, eos)
        encoding.save(tmp_path / "copy.json")
        assert encoding.encode("a", add_special_tokens=True) == ids
        assert with_ends(tmp_path / "copy.json", "a").ids == ids


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (CONFIG, "{", "not valid JSON"),
        (CONFIG, "", "empty"),
        (CONFIG, "[]", "should be an object"),
        (CONFIG, '{"a":' + "[" * 100_000, "nested too deeply"),
        (CONFIG, '{"bos_token": 1}', "bos_token"),
        (CONFIG, '{"chat_template": [1]}', "chat_template"),
        (CONFIG, '{"additional_special_tokens": "a"}', "additional_special_tokens"),
        (CONFIG, '{"added_tokens_decoder": {"x": {"content": "a"}}}', "added_tokens_decoder"),
        (CONFIG, '{"added_tokens_decoder": {"-1": {"content": "a"}}}', "negative"),
        (CONFIG, '{"eos_token": "\\ud800"}', "surrogate"),
        ("special_tokens_map.json", '{"eos_token": {}}', "content"),
        ("added_tokens.json", '{"a": "b"}', "malformed"),
        ("chat_template.jinja", "\xff", "utf-8"),
        ("chat_template.json", '{"chat_template": 1}', "chat_template"),
        ("config.json", "version https://git-lfs", "LFS"),
    ],
    ids=lambda value: value[:30],
)
def test_a_damaged_file_is_named(name, text, cause, tmp_path):
    (model_folder(tmp_path) / name).write_text(text, "latin-1")
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        bpe.load_encoding(tmp_path)


def test_with_settings():
    plain = bpe.train("a", 259, special_tokens=["<s>", "</s>", "<end>"])
    assert plain.definition.model == ModelSettings()
    model = plain.with_settings(bos_token="<s>", eos_token="</s>", chat_template="x")
    assert (model.bos_token_id, model.eos_token_id, model.chat_template) == (256, 257, "x")
    closed = model.with_settings(add_bos_token=False, add_eos_token=True)
    encodings = plain, model, closed, closed.with_settings(eos_token="<end>")
    rows = [encoding.encode("", add_special_tokens=True) for encoding in encodings]
    assert rows == [[], [256], [257], [258]]
    for changes, error, cause in [
        ({"bos_token": "a"}, ValueError, "no special token"),
        ({"add_eos_token": True}, ValueError, "no eos_token"),
        ({"eos_token": 257}, TypeError, "must be a str"),
        ({"bos_token": "<s>", "add_bos_token": "false"}, TypeError, "must be a bool"),
        ({"bos": "<s>"}, TypeError, "no setting"),
    ]:
        with pytest.raises(error, match=cause):
            plain.with_settings(**changes)


@pytest.fixture
def old_folder(tmp_path):
    folder = model_folder(tmp_path / "old")
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates" / "rag.jinja").write_text("rag")
    (folder / "chat_template.jinja").write_text("old")
    written(folder, {"<t>": 259}, "added_tokens.json")
    written(folder, {"pad_token": "<pad>"}, "special_tokens_map.json")
    (folder / "model.safetensors").write_text("weights")
    return folder


@pytest.mark.posix
def test_saving_leaves_no_stale_file_and_touches_no_other(old_folder, tmp_path):
    shared = (old_folder / "tokenizer.json").rename(tmp_path / "shared.json")
    (old_folder / "tokenizer.json").symlink_to(shared)
    before = shared.read_bytes()
    bpe.train("a", 256).save(old_folder)
    names = {path.name for path, data in contents(old_folder).items() if data}
    assert names == {"tokenizer.json", CONFIG, "model.safetensors"}
    encoding = bpe.load_encoding(old_folder)
    assert (encoding.n_vocab, encoding.definition.model.templates) == (256, {})
    assert shared.read_bytes() == before


@pytest.mark.filterwarnings("ignore:a save to")
def test_wherever_a_save_stops_the_old_or_the_new_model_loads(old_folder, tmp_path, monkeypatch):
    new = bpe.train("xy", 257).with_settings(chat_template="new")
    before, moments, stops_at = contents(old_folder), [], [-1]

    def watching(change):
        def watched(*arguments, **options):
            if len(moments) == stops_at[0]:
                stops_at[0] = -1
                raise KeyboardInterrupt
            loaded = bpe.load_encoding(old_folder)  # what a kill at this moment would leave
            moments.append((loaded.n_vocab, *loaded.definition.model.templates.values()))
            return change(*arguments, **options)

        return watched

    for name in ("replace", "rename"):
        monkeypatch.setattr(os, name, watching(getattr(os, name)))
    for stop in range(100):
        moments.clear()
        stops_at[0] = stop
        try:
            new.save(old_folder)
            break
        except KeyboardInterrupt:
            assert contents(old_folder) == before
        finally:
            assert set(moments) <= {(261, "old", "rag")}
    assert stop > 3
    assert bpe.load_encoding(old_folder).chat_template == "new"


def test_a_folder_that_cannot_be_written_is_refused_early(run, vocabularies):
    Path("file").write_text("mine")
    model_folder(Path("m"))
    for name in ("tekken.json", "config.json"):
        written(model_folder(Path("mistral")), {}, name)
    before = contents(Path())
    for arguments, cause in [
        (["gpt2", "file/"], "it is a file"),
        (["gpt2", "file/inside/"], "no folder"),
        (["m", "m/"], "one of the inputs"),
        (["m", "mistral/"], "tekken.json"),
        (["m", "new/", "--bos-token", "<x>"], "no special token"),
        (["o200k_harmony", "new/"], "cannot be a tokenizer.json"),
    ]:
        outcome = run("convert", *arguments)
        assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    assert contents(Path()) == before
