"""GPT-2's pair of files, vocab.json and merges.txt, as the tokenizer.json that they stand for."""

from contextlib import suppress
from pathlib import Path

from bpe.formats import merge_list, steps
from bpe.formats.files import read_vocabulary_file
from bpe.formats.json_fields import Json, blaming, checked, field, read_object
from bpe.patterns import GPT2_AS_PUBLISHED, LLAMA3, Pattern

PAIRS = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
SETTINGS_FILES = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")

# The two files hold no pattern. It is in the code of the class that tokenizer_config.json names.
_LIKE_GPT2 = ("GPT2", "Roberta", "Bart", "Longformer", "LED", "Deberta", "CodeGen", "Whisper")
_CLASSES: dict[str, tuple[str, Json | None]] = {
    **dict.fromkeys(_LIKE_GPT2, (GPT2_AS_PUBLISHED, None)),
    "Qwen2": (LLAMA3.replace("{1,3}", ""), {"type": "NFC"}),
}
_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


def vocab_beside(path: Path) -> Path | None:
    """If this is a file of merges, return its vocab.json. Both may have a prefix to their name."""
    for vocab, merges in PAIRS.items():
        if path.name.endswith(merges):
            return path.with_name(path.name.removesuffix(merges) + vocab)
    return None


def document(path: Path, vocab: Json) -> Json:
    names = [path.name.removesuffix(v) + m for v, m in PAIRS.items() if path.name.endswith(v)]
    merges_path = path.with_name(names[0] if names else "merges.txt")
    if not merges_path.is_file():
        raise ValueError(
            f'{path}: it is no tokenizer.json, having no "model", '
            f"and no vocab.json, having no {merges_path.name} beside it"
        )
    data = read_vocabulary_file(merges_path)
    with blaming(merges_path):
        lines = map(str.strip, data.decode("utf-8-sig").splitlines())
        merges = [" ".join(line.split()) for line in lines if line]
        if not merges:
            raise ValueError("the file is empty")
    with blaming(path):
        merge_list.check_vocab(vocab)
        if "a</w>" in vocab:
            raise steps.unsupported("BPE with end_of_word_suffix </w>")
    whole = _tokenizer_json_beside(path, vocab) or _from_settings(path, vocab)
    whole["model"] |= {"vocab": vocab, "merges": merges}
    return whole


def _tokenizer_json_beside(path: Path, vocab: Json) -> Json | None:
    """The same model's tokenizer.json knows its pattern, which need not be GPT-2's."""
    with suppress(OSError, ValueError):
        whole = read_object(path.with_name("tokenizer.json"))
        if field(field(whole, "model", dict), "vocab", dict).items() <= vocab.items():
            return whole
    return None


def _from_settings(path: Path, vocab: Json) -> Json:
    paths = [path.with_name(name) for name in SETTINGS_FILES]
    config, roles, extra_ids = (read_object(p) if p.is_file() else {} for p in paths)
    with blaming(paths[2]):
        if extra_ids:
            merge_list.check_vocab(extra_ids)
    with blaming(paths[0]):
        name = field(config, "tokenizer_class", str, "GPT2")
        kind = name.removesuffix("Fast").removesuffix("Tokenizer")
        if kind not in _CLASSES:
            raise ValueError(f"the pattern of {name[:40]} is not known; load its tokenizer.json")
        regex, normalizer = _CLASSES[kind]
        prefix_space = field(config, "add_prefix_space", bool, False)
        return {
            "added_tokens": _added_tokens(config | roles, vocab, extra_ids),
            "normalizer": normalizer,
            "pre_tokenizer": steps.write_pattern(Pattern(regex), prefix_space),
            "model": {"type": "BPE"},
        }


def _added_tokens(config: Json, vocab: Json, extra_ids: Json) -> list[Json]:
    ids = vocab | extra_ids
    entries = {text: {"content": text, "normalized": True} for text in extra_ids}
    named = ["<|endoftext|>", *(config.get(f"{role}_token") for role in _ROLES)]
    for token in filter(None, named + field(config, "additional_special_tokens", list, [])):
        entry = {"content": token} if isinstance(token, str) else checked(token, dict, "a token")
        if (text := field(entry, "content", str)) in ids:
            entries[text] = entry | {"special": True}
    for token_id, entry in field(config, "added_tokens_decoder", dict, {}).items():
        text = field(checked(entry, dict, "an added token"), "content", str)
        entries[text], ids[text] = entry, int(token_id)
    defaults = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return [defaults | entries[t] | {"id": ids[t]} for t in sorted(entries, key=ids.__getitem__)]
