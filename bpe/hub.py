"""A repository's tokenizer: from BPE_VOCAB_DIR, the hub's own cache, or the Hugging Face hub."""

import os
import re
from pathlib import Path

from bpe import sources
from bpe.extras import needs_extra
from bpe.fetching import VocabularyUnavailableError, is_offline
from bpe.formats import gpt2_files

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_ENDINGS = (".json", ".tiktoken", ".model", ".txt", ".bpe", ".gz")


def is_hub_id(name: str) -> bool:
    """Tell `owner/name` from a mistyped path, which should never be sent anywhere.

    >>> is_hub_id("Qwen/Qwen2.5-7B"), is_hub_id("models/mine.json")
    (True, False)
    """
    return _HUB_ID.fullmatch(name) is not None and not name.lower().endswith(_FILE_ENDINGS)


def vocab_dir() -> Path | None:
    return Path(folder) if (folder := os.environ.get("BPE_VOCAB_DIR")) else None


def tokenizer_file(repository: str) -> Path:
    """Return the repository's tokenizer on this machine, having downloaded it if need be."""
    if (folder := vocab_dir()) and (file := sources.file_in(folder / repository)):
        return file
    for name in sources.MODEL_FILES:
        if file := _fetch(repository, name):
            if name in gpt2_files.PAIRS:
                for companion in (gpt2_files.PAIRS[name], *gpt2_files.SETTINGS_FILES):
                    _fetch(repository, companion)
            return file
    raise VocabularyUnavailableError(
        f"the hub repository {repository} holds none of {', '.join(sources.MODEL_FILES)}"
    )


def _fetch(repository: str, name: str) -> Path | None:
    """Return None if the repository has no such file."""
    with needs_extra("hub", f"loading {repository} from the Hugging Face hub"):
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    # The cache also remembers which files a repository lacks.
    if (cached := try_to_load_from_cache(repository, name)) is not None:
        return Path(cached) if isinstance(cached, str) else None
    if is_offline():
        raise VocabularyUnavailableError(
            f"{repository} is not in the hub's cache, and BPE_OFFLINE forbids downloading it"
        )
    try:
        return Path(hf_hub_download(repository, name))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError:
        cause = "it is gated: accept its licence on the hub, then run `hf auth login`"
    except errors.RepositoryNotFoundError:
        cause = "there is no such repository, or it is private"
    except errors.LocalEntryNotFoundError as error:
        cause = f"the hub cannot be reached, or refuses ({_first_line(error.__cause__ or error)})"
    except Exception as error:  # the hub's HTTP client has errors of its own, by its release
        cause = _first_line(error)
    raise VocabularyUnavailableError(f"{repository} could not be downloaded from the hub: {cause}")


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
