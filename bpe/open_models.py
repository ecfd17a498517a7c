"""Open models by name. Programs may add to `OPEN_MODELS`, and users to a models.json."""

from functools import lru_cache
from pathlib import Path

from bpe.catalog import download, hub
from bpe.catalog.families import FAMILIES
from bpe.catalog.google_files import GOOGLE_FILES
from bpe.catalog.model_names import plain, split_providers, words_after
from bpe.core import Encoding
from bpe.formats import table as formats
from bpe.formats.file_names import ENDINGS, SETTINGS_FILES
from bpe.formats.files import naming_in_errors, read_json_object

_FAMILY_OF = {
    name: family for family in FAMILIES for name in f"{family.names} {family.moving_names}".split()
}
# name: (the family's file in BPE_VOCAB_DIR, the publisher's repository or address)
# A name also stands for its variants, such as qwen3-32b.
OPEN_MODELS = {
    name: (family.file or family.names.split()[0], family.source)
    for name, family in _FAMILY_OF.items()
}
USERS_TABLE = "models.json"
_MAKERS_WITH_MOVING_NAMES = {"deepseek", "deepseek-ai", "mistral", "mistralai"}


def look_up(model_name: str) -> tuple[list[str], str] | None:
    """Return the names of a model's file in BPE_VOCAB_DIR, best first, and its source otherwise."""
    providers, model = split_providers(model_name)
    users_table = _users_table()
    for name in (model_name, model):
        families = [f for f in (*users_table, *OPEN_MODELS) if words_after(name, f) is not None]
        if not families:
            continue
        family = max(families, key=lambda family: len(plain(family)))
        if family in users_table:
            return [name, family], users_table[family]
        if _shares_the_tokenizer(name, family, providers):
            file, source = OPEN_MODELS[family]
            return [name, family, file], source
    return None


def _shares_the_tokenizer(name: str, family_name: str, providers: set[str]) -> bool:
    family, words = _FAMILY_OF.get(family_name), words_after(name, family_name) or []
    if family is None or family.source != OPEN_MODELS[family_name][1]:
        return True  # a program added it, and so vouches for its variants
    if family_name in family.moving_names.split():
        is_ollamas_tag = ":" in name
        return not words and not is_ollamas_tag and providers <= _MAKERS_WITH_MOVING_NAMES
    if family_name == "deepseek-r1" and providers & {"ollama", "ollama_chat"}:
        return words == ["671b"]  # with no size, Ollama serves one of Qwen's models
    known = family.words.split()
    return all(word in known or family.usual_words.fullmatch(word) for word in words)


def names_like(model_name: str) -> list[str]:
    """Return the listed names that go on from this one.

    >>> names_like("pixtral")
    ['pixtral-12b', 'pixtral-large']
    """
    start = plain(model_name)
    return [name for name in OPEN_MODELS if start and plain(name).startswith(start)]


def _users_table() -> dict[str, str]:
    folder = hub.vocab_dir()
    if folder is None or not (path := folder / USERS_TABLE).is_file():
        return {}
    table = read_json_object(path)
    with naming_in_errors(path):
        for name, source in table.items():
            if not isinstance(source, str):
                raise ValueError(f'"{name}" should be text: a hub id or a path')
    return table


def load(files: list[str], source: str, engine: str | None) -> Encoding:
    """Load what `look_up` found."""
    path = _local_file(files, source)
    if path is None and source in GOOGLE_FILES:
        path = download.google_file(source)
    if path is None and not hub.is_hub_id(source):
        raise FileNotFoundError(f"{source} is no file and no hub id")
    return _load(path or hub.tokenizer_file(source), files[-1], engine, is_one_model=False)


def is_users_own(model_name: str, *, or_file: bool) -> bool:
    """Tell if models.json lists a model or, with `or_file`, if BPE_VOCAB_DIR holds its family."""
    if (found := look_up(model_name)) is None:
        return False
    files, source = found
    return files[-1] in _users_table() or (or_file and _local_file(files, source) is not None)


def load_repository(hub_id: str, engine: str | None, *, retries: bool = True) -> Encoding:
    return _load(hub.tokenizer_file(hub_id, retries=retries), hub_id, engine, is_one_model=True)


def _local_file(files: list[str], source: str) -> Path | None:
    folder = hub.vocab_dir()
    entries = sorted(folder.iterdir()) if folder and folder.is_dir() else []
    candidates = [
        entry
        for name in (*files, source.rpartition("/")[2])
        for entry in entries
        if plain(entry.stem if entry.suffix in ENDINGS else entry.name) == plain(name)
    ]
    if not hub.is_hub_id(source) or (folder and (folder / source).exists()):
        candidates.insert(0, (folder or Path()) / Path(source).expanduser())
    found = (path if path.is_file() else formats.file_in(path) for path in candidates)
    return next(filter(None, found), None)


def _load(path: Path, name: str, engine: str | None, *, is_one_model: bool) -> Encoding:
    """Programs ask for a model's encoding once a request, so it is kept until its files change."""
    files = [path, *filter(Path.exists, map(path.with_name, SETTINGS_FILES))]
    changed = tuple(file.stat().st_mtime_ns for file in files)
    return _read(path, changed, name, engine, is_one_model)


@lru_cache(maxsize=8)
def _read(
    path: Path, changed: tuple[int, ...], name: str, engine: str | None, is_one_model: bool
) -> Encoding:
    # BPE_VOCAB_DIR holds many models' files, so the settings beside one may be another's.
    is_alone = path.parent == hub.vocab_dir()
    definition = formats.read(path, name=None if is_alone else name)
    if is_alone and definition.name == path.stem:
        definition = definition._replace(name=name)
    if not is_one_model:  # a family's models share a tokenizer, but not a context length
        definition = definition._replace(model=definition.model._replace(context_length=None))
    return Encoding.from_definition(definition, engine)
