"""Write the folder that transformers' AutoTokenizer loads. See docs/model-settings.md."""

import json
import warnings
from pathlib import Path

from bpe.base.claims import AnyPath
from bpe.base.file_sets import check_file_set, write_file_set
from bpe.formats.file_names import CONFIG, MODEL_CONFIG, PAIRS, SETTINGS_FILES, TEMPLATE
from bpe.formats.files import Json
from bpe.formats.huggingface import config_files, tokenizer_json
from bpe.formats.huggingface.model_folder import KEPT_OPTIONS
from bpe.formats.huggingface.token_names import TokenNames
from bpe.spec.definition import Definition
from bpe.spec.model_settings import ModelSettings

_TOKENIZER = "tokenizer.json"
_USUAL_CONFIG = {
    # Any other class would build its own pattern and normalizer, and pass over the file's.
    "tokenizer_class": "PreTrainedTokenizerFast",
    "clean_up_tokenization_spaces": False,
    "model_input_names": ["input_ids", "attention_mask"],
    **dict.fromkeys(("bos_token", "eos_token", "unk_token", "pad_token")),
}


def check_outputs(name: AnyPath) -> list[Path]:
    folder = Path(name)
    if (folder / "tekken.json").exists() and (folder / MODEL_CONFIG).exists():
        raise ValueError(
            f"cannot write {name}: transformers would load its tekken.json instead. Move that away"
        )
    check_file_set(folder, dict.fromkeys([_TOKENIZER, CONFIG, TEMPLATE, *_old_settings(folder)]))
    return [folder / _TOKENIZER, folder / CONFIG]


def _old_settings(folder: Path) -> list[str]:
    """These would be read with the new tokenizer.json. The model's config.json is not ours."""
    names = [name for name in SETTINGS_FILES if name != MODEL_CONFIG]
    paths = [*map(folder.joinpath, names), *config_files.named_template_files(folder)]
    return [str(path.relative_to(folder)) for path in paths if path.is_file()]


def save(definition: Definition, folder: Path, model_files: list[str]) -> None:
    """`model_files` are the names under which the folder may hold an older vocabulary."""
    model = definition.model
    ends = ModelSettings(model.leading, model.closing, post_processor=model.post_processor)
    document = tokenizer_json.dump(definition.replace(model=ends))
    config, templates = _config(definition), model.templates
    files: dict[str, bytes | None] = dict.fromkeys([TEMPLATE, *_old_settings(folder)])
    if list(templates) == ["default"] and _reads_back(templates["default"]):
        files[TEMPLATE] = templates["default"].encode()
    elif templates:
        config["chat_template"] = [{"name": n, "template": text} for n, text in templates.items()]
        if list(templates) == ["default"]:
            config["chat_template"] = templates["default"]
    files[CONFIG] = json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n"
    files[_TOKENIZER] = document
    write_file_set(folder, files, [*model_files, *PAIRS.values(), MODEL_CONFIG])


def _reads_back(template: str) -> bool:
    """Would a text file give this very template again?"""
    return "\r" not in template and not template.startswith("\ufeff")


def _config(definition: Definition) -> Json:
    model = definition.model
    options = json.loads(model.options or "{}")
    config = (
        _USUAL_CONFIG | _roles(definition) | {k: options[k] for k in KEPT_OPTIONS if k in options}
    )
    if (length := model.context_length) and config.setdefault("model_max_length", length) != length:
        config["context_length"] = length
    # transformers would add any of these that the vocabulary no longer has.
    listed = options.get("additional_special_tokens") or ()
    if special := [text for text in listed if text in definition.special_tokens]:
        config["additional_special_tokens"] = special
    return config


def _roles(definition: Definition) -> Json:
    names, roles = TokenNames(definition), {}
    for role, token_id in definition.model.roles.items():
        name = names.name_of(token_id)
        if name is not None and not _is_part_of_text(definition, token_id):
            roles[role] = name
        else:
            warnings.warn(
                f"the folder names no {role}: {token_id} is no special token, and transformers "
                "would make it one, which changes the ids of ordinary text",
                RuntimeWarning,
                stacklevel=5,
            )
    return roles


def _is_part_of_text(definition: Definition, token_id: int) -> bool:
    """Can splitting and merging give this token, as they can a comma?"""
    vocabulary = definition.vocabulary
    place = vocabulary.place_of(token_id)
    is_added = any(token.id == token_id for token in definition.added_tokens)
    if place is None or is_added or token_id in vocabulary.alphabet.aside:
        return False
    merges = vocabulary.merges
    return merges is None or token_id in merges or not vocabulary.is_merged_at(place)
