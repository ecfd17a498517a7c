"""Save a vocabulary in the format that the file's name means, or not at all."""

import os
import re
from functools import partial
from pathlib import Path

from bpe.base.claims import AnyPath
from bpe.formats.rank_settings import holds_settings
from bpe.formats.table import FORMATS, MODEL_FILES, Writer, collector_paused
from bpe.spec.definition import Definition

# Other programs would take a file with such a name for something that we do not write.
_OTHER_FORMATS = {
    "a WordPiece vocabulary": r"(.*[-_.])?vocab\.txt",
    "a model's settings": r"(.*_)?config\.json|(special_tokens_map|added_tokens)\.json"
    r"|chat_template\..*",
    "a pickle": r".*\.(pkl|pickle|joblib|dill|pt|pth|ckpt)",
    "arrays or weights": r".*\.(npy|npz|safetensors|onnx|h5|hdf5|tflite|pb|idx)",
    "a compressed file or an archive": r".*\.(gz|bz2|xz|zst|zstd|lz4|lzma|br|zip|tar|tgz|7z|rar)",
    "a table or a database": r".*\.(csv|tsv|jsonl|ndjson|parquet|arrow|feather|xlsx?|db|sqlite3?)",
    "another data format": r".*\.(ya?ml|toml|xml|ini|json5|jsonc|msgpack|cbor|proto|kit|tkz)",
    "source code": r".*\.(py|ipynb|js|ts|rs|c|h|cpp|sh)",
    "a document or a picture": r".*\.(md|html?|pdf|docx?|png|jpe?g|gif|svg)",
}


class Destination:
    """Where a vocabulary will be saved. All that can be checked before there is one is checked."""

    def __init__(self, name: AnyPath) -> None:
        self.path = Path(name)
        is_folder = os.fspath(name).endswith(("/", os.sep)) or os.path.isdir(name)
        self.name = self.path.absolute().name if is_folder else self.path.stem  # for a new one
        self._writer = _folder_writer() if is_folder else _writer_for(name)
        if holds_settings(self.path):
            raise ValueError(f"cannot write {name}: it holds the settings of a rank file")
        self.files = self._writer.check_outputs(name)

    def check(self, definition: Definition) -> None:
        """Raise ValueError if the format cannot hold this definition."""
        self._writer.check_definition(definition)

    def save(self, definition: Definition) -> None:
        with collector_paused():
            self._writer.save(definition, self.path)


def _folder_writer() -> Writer:
    from bpe.formats.huggingface import folder_writing, tokenizer_json

    save = partial(folder_writing.save, model_files=MODEL_FILES)
    return Writer(folder_writing.check_outputs, tokenizer_json.dump, save)


def _writer_for(name: AnyPath) -> Writer:
    file_name = Path(name).name.lower()
    only_read = {row.name: row.meant_by for row in FORMATS if not row.writer}
    for meaning, names in (only_read | _OTHER_FORMATS).items():
        if re.fullmatch(names, file_name):
            raise ValueError(
                f"cannot write {name}: that name means {meaning}. End it in .tiktoken for a "
                "rank file or in / for a model's folder, or name it tokenizer.json"
            )
    return next(r.writer for r in FORMATS if r.writer and re.fullmatch(r.meant_by, file_name))
