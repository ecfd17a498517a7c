"""Add what a model's folder says to the vocabulary in it. See docs/model-settings.md."""

import json
from pathlib import Path

from bpe.formats.file_names import CONFIG, PAIRS
from bpe.formats.files import naming_in_errors
from bpe.formats.huggingface.config_files import NO_ID, ROLES_OF_FAMILY, Config
from bpe.formats.huggingface.token_names import TokenNames
from bpe.spec.added_tokens import AddedToken
from bpe.spec.definition import Definition
from bpe.spec.model_settings import ModelSettings

# Options of transformers that change no id of a text, and that a saved folder should have again.
KEPT_OPTIONS = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names"),
    *("clean_up_tokenization_spaces", "processor_class", "response_template"),
)


def with_folder(
    definition: Definition, folder: Path, file_name: str, *, is_named_alone: bool = False
) -> Definition:
    """Return the definition that was read from `file_name`, with the settings in `folder`.

    A file that `is_named_alone` keeps its tokens, so that each text keeps its ids.
    """
    has_its_own = definition.model.roles or definition.model.templates
    if is_named_alone and file_name == "tokenizer.json" and has_its_own:
        return definition  # we wrote it, and the files beside it are another's
    config = Config(folder)
    if not is_named_alone:
        is_hugging_faces = file_name in ("tokenizer.json", *PAIRS)
        definition = _with_tokens(definition, config, is_hugging_faces)
    names = TokenNames(definition)
    model = _with_roles(definition.model, config, names)
    if file_name != "tokenizer.json" and not model.post_processor:  # which has the last word
        model = model.with_ends(config.options.add_bos_token, config.options.add_eos_token)
    options = {key: config.content[key] for key in KEPT_OPTIONS if key in config.content}
    if config.named.others:
        options["additional_special_tokens"] = list({t.text: 0 for t in config.named.others})
    model = model.with_templates(config.templates() or model.templates)._replace(
        context_length=config.context_length() or model.context_length,
        options=json.dumps(options) if options else model.options,
    )
    return definition._replace(model=model)


def _with_roles(model: ModelSettings, config: Config, names: TokenNames) -> ModelSettings:
    usual = ROLES_OF_FAMILY.get(config.family or "", {})
    named = config.named.roles
    unsaid = usual.keys() - named.keys() - model.roles.keys()
    roles = {role: names.id_of(usual[role]) for role in unsaid}
    roles |= {role: names.id_of(token.text) if token else None for role, token in named.items()}
    return model.with_roles(roles)


def _with_tokens(definition: Definition, config: Config, is_hugging_faces: bool) -> Definition:
    """In Hugging Face's own formats a new token gets the next id, whatever is written beside it."""
    tokens = {token.text: token for token in definition.added_tokens}
    names, next_id = TokenNames(definition), definition.max_id + 1
    text_at = {token.id: token.text for token in definition.added_tokens}
    unknown = None if is_hugging_faces else config.named.roles.get("unk_token")
    for token in wanted_tokens(config, tokens):
        old = tokens.get(token.text)
        if old and is_hugging_faces:
            tokens[token.text] = token._replace(id=old.id, rescan=old.rescan)
        elif old is None or token.id not in (old.id, NO_ID):
            token_id = token.id
            if is_hugging_faces or token_id == NO_ID:
                found = names.id_of(token.text, token.id)
                if found is None and unknown and token.text == unknown.text:
                    found = names.unknown_piece_id()
                token_id = next_id if found is None else found
            reserved = tokens.get(text_at.get(token_id, ""))
            if reserved and reserved.id == token_id:  # it now gets its real name
                del tokens[reserved.text]
            tokens[token.text], text_at[token_id] = token._replace(id=token_id), token.text
            next_id = max(next_id, token_id + 1)
    if (added := tuple(tokens.values())) == definition.added_tokens:
        return definition
    from bpe.formats.huggingface.tokenizer_json import check_distinct

    with naming_in_errors(config.folder / CONFIG):
        check_distinct(added, [step for step in definition.before_split if step.is_normalizer])
    return definition._replace(added_tokens=added)


def wanted_tokens(config: Config, known: dict[str, AddedToken]) -> list[AddedToken]:
    """Return the tokens that the config adds to the `known` ones or changes, in their order."""
    wanted = {}
    for token in config.listed_tokens():
        old = known.get(token.text)
        if old is None or (config.lists_every_token and old != token):
            wanted[token.text] = token
    roles, others = config.named
    for token in filter(None, roles.values()):
        old = wanted.get(token.text) or known.get(token.text)
        if old is None or not old.special:
            wanted[token.text] = (old or token)._replace(special=True)
    for token in others:
        if token.text not in known:
            wanted.setdefault(token.text, token)
    return list(wanted.values())
