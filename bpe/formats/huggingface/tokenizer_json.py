"""Hugging Face's tokenizer.json. See docs/huggingface.md."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from bpe.base.claims import AnyPath
from bpe.base.writing import check_output, write_file
from bpe.engines.splitters import choose_splitter
from bpe.formats import saved_settings
from bpe.formats.files import Json, VocabularyFile, naming_in_errors
from bpe.formats.huggingface import (
    bpe_model,
    merge_list,
    post_processors,
    pre_tokenizers,
    space_marks,
    text_steps,
)
from bpe.formats.huggingface.schema import (
    AddedTokenEntry,
    Document,
    Model,
    all_parsed,
    parsed,
    unsupported,
)
from bpe.formats.huggingface.space_marks import Stages
from bpe.formats.token_table import TokenTable
from bpe.spec.added_tokens import AddedToken
from bpe.spec.alphabet import Alphabet
from bpe.spec.definition import Definition
from bpe.spec.model_settings import ModelSettings
from bpe.text.steps import Step, rewrite

VERSIONS = ("1.0", "2.0")
FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
# The format has no place for a chat template or the roles of tokens. Hugging Face refuses a key
# that it does not know at the top of the file, but passes over one in "model".
OWN_SETTINGS = "bpe_settings"


def read(file: VocabularyFile, content: Json | None = None) -> Definition:
    """Define the encoding that gives the ids of the file, or of the `content` it stands for."""
    with naming_in_errors(file.path):
        content = content or merge_list.parse_quickly(file.data)
    content = content or file.json
    with naming_in_errors(file.path):
        return from_json(content, file.name or "", str(file.path.absolute()))


def from_json(content: Json, name: str, origin: str | None = None) -> Definition:
    document = parsed(content, Document, "the content")
    if document.version not in VERSIONS:
        raise unsupported(f"version {document.version[:40]} of tokenizer.json")
    _check_is_plain_bpe(document.model)
    _check_leaves_ids_alone(document)
    model = parsed(document.model, Model, "the model")
    table = merge_list.read_vocab(model.vocab)
    stages, alphabet = _read_stages(document, model, table)
    choose_splitter(stages.pattern)  # an error in a regex should name the file

    added = _read_added_tokens(document, table)
    normalizers = [step for step in stages.before_split if step.is_normalizer]
    check_distinct(added, normalizers)
    can_slip = bool(normalizers) or any(token.single_word for token in added)
    vocabulary = bpe_model.read(model, table, added, alphabet, can_slip)
    before, pattern, after = stages
    definition = Definition(name, vocabulary, pattern, tuple(added), before, after, origin)
    return definition._replace(model=_read_settings(document, definition))


def _read_settings(document: Document, definition: Definition) -> ModelSettings:
    stage = post_processors.in_format_1(document.post_processor, definition)
    ends = post_processors.read(stage)
    return saved_settings.read(document.model.get(OWN_SETTINGS, {}))._replace(
        leading=ends.leading, closing=ends.closing, post_processor=ends.post_processor
    )


def _read_stages(document: Document, model: Model, table: TokenTable) -> tuple[Stages, Alphabet]:
    normalizers = text_steps.read_normalizers(document)
    is_byte_level = document.version == "2.0" and model.byte_level
    before, pattern, is_byte_level = pre_tokenizers.read(document, normalizers, is_byte_level)
    stages = Stages(tuple(before), pattern, ())
    mark = "" if is_byte_level else space_marks.mark_of(stages)
    decoders = text_steps.read_decoders(document, not is_byte_level, mark)
    stages = stages._replace(after_decoding=tuple(decoders))
    if mark and mark in table and (folded := space_marks.fold(stages, mark)):
        return folded, Alphabet(by_characters=True, space_mark=mark)
    if any(step.space_mark for step in pattern.steps):
        raise unsupported("Metaspace after another pre-tokenizer, with these other steps,")
    return stages, Alphabet(by_characters=not is_byte_level)


def _check_is_plain_bpe(model: Json) -> None:
    # The oldest files do not name their model.
    unnamed = "Unigram" if isinstance(model.get("vocab"), list) else "BPE"
    if "max_input_chars_per_word" in model:
        unnamed = "WordPiece"
    if (kind := str(model.get("type") or unnamed)) != "BPE":
        raise ValueError(f"its model is {kind[:40]}, not BPE")
    for setting in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model.get(setting):
            raise unsupported(f"BPE with {setting}")


def _check_leaves_ids_alone(document: Document) -> None:
    """Refuse settings that cut, pad or repeat ids even without special tokens."""
    pads = document.padding.get("strategy", "BatchLongest") != "BatchLongest"
    for name, is_set in [
        ("truncation", document.truncation is not None),
        ("padding", pads or document.padding.get("pad_to_multiple_of")),
    ]:
        if is_set:
            raise ValueError(f'{name} is not supported; set "{name}" to null to load it without')


def _read_added_tokens(document: Document, table: TokenTable) -> list[AddedToken]:
    """Number the tokens as Hugging Face does, which pays no heed to the ids written beside them."""
    added: dict[str, AddedToken] = {}
    next_id = len(table)
    for entry in all_parsed(document.added_tokens, AddedTokenEntry, "an added token"):
        text = entry.content
        if not text:
            continue
        token_id = added[text].id if text in added else table.id_of(text)
        if token_id is None:
            token_id, next_id = next_id, next_id + 1
        flags = entry.special, entry.lstrip, entry.rstrip, entry.single_word, entry.normalized
        added[text] = AddedToken(text, token_id, *flags, document.version == "2.0")
    return list(added.values())


def check_distinct(added: Sequence[AddedToken], normalizers: list[Step]) -> None:
    """Of two added tokens with one id or one normal form, Hugging Face finds only one."""
    seen: dict[int | str, str] = {}
    for token in added:
        keys: list[int | str] = [token.id]
        if token.normalized and normalizers:
            keys.append(rewrite(normalizers, token.text))
        for key in keys:
            if (other := seen.setdefault(key, token.text)) != token.text:
                shared = f"the id {key}" if key == token.id else "a normal form"
                raise ValueError(
                    f"the tokens {other[:40]!r} and {token.text[:40]!r} share {shared}"
                )


def _document(definition: Definition) -> Json:
    """Return a document in format 1.0, which every release of tokenizers reads."""
    alphabet = definition.vocabulary.alphabet
    stages = Stages(definition.before_split, definition.pattern, definition.after_decoding)
    if alphabet.space_mark:
        # If a normalizer cannot be written at all, the error should name that one.
        text_steps.write_normalizers(step for step in stages.before_split if step.is_normalizer)
        stages = space_marks.unfold(stages, alphabet.space_mark)
    before, pattern, after = stages
    normalizers = [step for step in before if step.is_normalizer]
    normalizer = text_steps.write_normalizers(normalizers)
    pre_tokenizer = pre_tokenizers.write(before, pattern, alphabet.by_characters)
    added = sorted(
        map(partial(_as_listed, definition), definition.added_tokens), key=lambda t: t.id
    )
    check_distinct(added, normalizers)
    model = bpe_model.write(definition.vocabulary, added)
    beyond_the_format = definition.model._replace(leading=(), closing=(), post_processor=None)
    if settings := saved_settings.write(beyond_the_format):
        model[OWN_SETTINGS] = settings
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": list(map(added_token_entry, added)),
        "normalizer": normalizer,
        "pre_tokenizer": pre_tokenizer,
        "post_processor": post_processors.write(definition),
        "decoder": text_steps.write_decoders(
            after, alphabet.by_characters, bool(alphabet.byte_ids)
        ),
        "model": model,
    }


def added_token_entry(token: AddedToken) -> Json:
    return {"id": token.id, "content": token.text, **{f: getattr(token, f) for f in FLAGS}}


def _as_listed(definition: Definition, token: AddedToken) -> AddedToken:
    """Hugging Face normalizes the text of every token that it looks for in normalized text."""
    if not token.is_normal:
        return token
    normalizers = [step for step in definition.before_split if step.is_normalizer]
    if rewrite(normalizers, token.text) != token.text:
        raise ValueError(f"Hugging Face would normalize its token {token.text[:40]!r}")
    mark = definition.vocabulary.alphabet.space_mark or " "
    return token._replace(text=token.text.replace(" ", mark))


def check_outputs(name: AnyPath) -> list[Path]:
    return [check_output(name)]


def dump(definition: Definition) -> bytes:
    """Return the file's content, or raise ValueError if the format cannot hold the definition."""
    try:
        return msgspec.json.encode(_document(definition)) + b"\n"
    except ValueError as error:
        raise ValueError(f"{definition.name} cannot be a tokenizer.json: {error}") from None


def save(definition: Definition, path: Path) -> None:
    write_file(path, dump(definition))
