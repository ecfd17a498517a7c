"""Open models by name. Programs may add to `OPEN_MODELS`, and users to a models.json."""

import re
from functools import lru_cache
from pathlib import Path

from bpe import hub, sources
from bpe.core import Encoding
from bpe.formats.json_fields import blaming, field, read_object

_DEEPSEEK_V4 = ("deepseek-v4", "deepseek-ai/DeepSeek-V4-Flash")

# name: (the family's file in BPE_VOCAB_DIR, the publisher's repository)
# A name also stands for those that go on from it with `-` or `:`, such as qwen3-32b.
OPEN_MODELS = {
    "deepseek-chat": _DEEPSEEK_V4,
    "deepseek-flash": _DEEPSEEK_V4,
    "deepseek-reasoner": _DEEPSEEK_V4,
    "deepseek-v4": _DEEPSEEK_V4,
    "deepseek-v4.1": _DEEPSEEK_V4,
    "deepseek-v3": ("deepseek-v3", "deepseek-ai/DeepSeek-V3"),
    "llama-3": ("llama-3", "meta-llama/Meta-Llama-3-8B"),
    "llama-3.1": ("llama-3", "meta-llama/Llama-3.1-8B"),
    "llama-3.2": ("llama-3", "meta-llama/Llama-3.2-1B"),
    "llama-3.3": ("llama-3", "meta-llama/Llama-3.3-70B-Instruct"),
    "llama-4": ("llama-4", "meta-llama/Llama-4-Scout-17B-16E"),
    "qwen2": ("qwen2", "Qwen/Qwen2-7B"),
    "qwen2.5": ("qwen2.5", "Qwen/Qwen2.5-7B"),
    "qwen3": ("qwen3", "Qwen/Qwen3-8B"),
}
USERS_TABLE = "models.json"
_ENDINGS = (".json", ".model", ".tiktoken")


def _plain(name: str) -> str:
    """Spell alike the names that providers give one model.

    >>> _plain("Meta-Llama-3.1-8B"), _plain("llama3.1:8b")
    ('llama3.1-8b', 'llama3.1-8b')
    """
    name = re.sub("[:_]", "-", name.lower()).removeprefix("meta-")
    return re.sub(r"^(llama|qwen)-(?=\d)", r"\1", name)


def look_up(model_name: str) -> tuple[list[str], str] | None:
    """Return the names of a model's file in BPE_VOCAB_DIR, best first, and its source otherwise."""
    table = {_plain(name): ([name, file], source) for name, (file, source) in OPEN_MODELS.items()}
    table |= {_plain(name): ([name], source) for name, source in _users_table().items()}
    for name in (model_name, model_name.rpartition("/")[2]):
        if starts := [start for start in table if f"{_plain(name)}-".startswith(f"{start}-")]:
            files, source = table[max(starts, key=len)]
            return [name, *files], source
    return None


def _users_table() -> dict[str, str]:
    folder = hub.vocab_dir()
    if folder is None or not (path := folder / USERS_TABLE).is_file():
        return {}
    table = read_object(path)
    with blaming(path):
        return {name: field(table, name, str) for name in table}


def load(files: list[str], source: str, engine: str | None) -> Encoding:
    path = _local_file(files, source)
    if path is None and not hub.is_hub_id(source):
        raise FileNotFoundError(f"{source} is no file and no hub id")
    path = path or hub.tokenizer_file(source)
    return _load(path, path.stat().st_mtime_ns, files[-1], engine)


def _local_file(files: list[str], source: str) -> Path | None:
    folder = hub.vocab_dir()
    entries = sorted(folder.iterdir()) if folder and folder.is_dir() else []
    candidates = [
        entry
        for name in (*files, source.rpartition("/")[2])
        for entry in entries
        if _plain(entry.stem if entry.suffix in _ENDINGS else entry.name) == _plain(name)
    ]
    if not hub.is_hub_id(source) or (folder and (folder / source).exists()):
        candidates.insert(0, (folder or Path()) / Path(source).expanduser())
    found = (path if path.is_file() else sources.file_in(path) for path in candidates)
    return next(filter(None, found), None)


@lru_cache(maxsize=8)
def _load(path: Path, changed: int, name: str, engine: str | None) -> Encoding:
    """Programs ask for a model's encoding once a request, so it is kept until its file changes."""
    return Encoding.from_definition(sources.read(path, name=name), engine)
