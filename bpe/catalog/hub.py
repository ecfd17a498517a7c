"""A repository's tokenizer: from BPE_VOCAB_DIR, the hub's own cache, or the Hugging Face hub."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bpe.base.extras import MissingExtraError, needs_extra
from bpe.catalog import hub_settings
from bpe.catalog.download import VocabularyUnavailableError, offline_variable
from bpe.formats import table as formats
from bpe.formats.file_names import ENDINGS, PAIRS, SETTINGS_FILES

_PART = r"\w[\w.-]*"
_HUB_ID = re.compile(rf"{_PART}/{_PART}(@{_PART}(/{_PART})*)?", re.ASCII)
_FILE_ENDINGS = (*ENDINGS, ".txt", ".bpe", ".gz")
# The library notes a missing file only if the hub says so in its own way, which mirrors do not.
_OUR_NOTE = ".bpe"
_MISTRALS_MODELS = [f"tokenizer.model.v{version}" for version in ("7m1", "7", "3")]


class NoSuchRepositoryError(VocabularyUnavailableError):
    """The hub shows no such repository to this user."""


class GatedRepositoryError(VocabularyUnavailableError):
    """The repository's owner wants its licence accepted first."""


class HubNotAskedError(VocabularyUnavailableError):
    """A setting forbids asking the hub."""


class IncompleteModelWarning(RuntimeWarning):
    """The hub failed us, so a model was loaded from less than its repository may hold."""

    def __init__(self, outcome: str, cause: Exception) -> None:
        super().__init__(f"{outcome}, and {cause}")
        self.cause = cause


def is_hub_id(name: str) -> bool:
    """Tell `owner/name` or `owner/name@revision` from a mistyped path, which is never sent.

    >>> is_hub_id("Qwen/Qwen2.5-7B@refs/pr/1"), is_hub_id("models/mine.json")
    (True, False)
    """
    return _HUB_ID.fullmatch(name) is not None and not name.lower().endswith(_FILE_ENDINGS)


def vocab_dir() -> Path | None:
    return Path(folder) if (folder := os.environ.get("BPE_VOCAB_DIR")) else None


def is_on_this_machine(hub_id: str) -> bool:
    return bool(_in_vocab_dir(hub_id) or _Repository(hub_id).best_cached_name())


def tokenizer_file(hub_id: str, *, retries: bool = True) -> Path:
    """Return a repository's vocabulary file, with the model's settings beside it.

    Without `retries`, a hub that does not answer is given up at once.
    """
    return _in_vocab_dir(hub_id) or _Repository(hub_id).fetch(retries)


def _in_vocab_dir(hub_id: str) -> Path | None:
    return formats.file_in(folder / hub_id) if (folder := vocab_dir()) else None


class _Repository:
    """One revision of a repository, seen through the cache that the hub's library keeps."""

    def __init__(self, hub_id: str) -> None:
        self.hub_id = hub_id
        self.name, _, revision = hub_id.partition("@")
        self.revision = revision or "main"
        self.folder = hub_settings.cache_of(self.name)
        self.asked: set[tuple[str, str]] = set()  # a commit and a file's name
        self.vocabulary_names = formats.MODEL_FILES
        if self.name.lower().startswith("mistralai/"):
            # tekken.json is what its models use. Some of its tokenizer.json files split wrongly.
            names = ["tekken.json", *self.vocabulary_names, *_MISTRALS_MODELS]
            self.vocabulary_names = list(dict.fromkeys(names))

    def fetch(self, retries: bool) -> Path:
        name = self.best_cached_name()
        if name is None:
            return self._download_all(retries)
        file = self._path(name)
        better = self.vocabulary_names[: self.vocabulary_names.index(name)]
        wanted = [other for other in (*better, *_read_with(name)) if not self._cached(other)]
        # GPT-2's pair of files holds no pattern, so a file that was added later matters more.
        doubts = [n for n in wanted if name in PAIRS or not self._is_noted_missing(n)]
        if not doubts:
            return file
        try:
            return self._download_all(retries=False)
        except (VocabularyUnavailableError, MissingExtraError) as error:
            if doubts[0] in better or not isinstance(error, HubNotAskedError):
                message = f"using the cached {name} of {self.hub_id}: {self._doubt(doubts[0])}"
                warnings.warn(IncompleteModelWarning(message, error), stacklevel=2)
            return file

    def _doubt(self, name: str) -> str:
        if self._is_noted_missing(name):
            return f"it had no {name} when the hub was last asked"
        return f"it may also have {name}"

    def best_cached_name(self) -> str | None:
        return next(filter(self._cached, self.vocabulary_names), None)

    def _commit(self) -> str:
        with suppress(OSError, ValueError):
            return (self.folder / "refs" / self.revision).read_text("ascii")
        return self.revision

    def _path(self, name: str) -> Path:
        return self.folder / "snapshots" / self._commit() / name

    def _cached(self, name: str) -> Path | None:
        """The library's own look-up trusts an old note of "no such file" over the file itself."""
        return file if (file := self._path(name)).is_file() else None

    def _is_noted_missing(self, name: str) -> bool:
        return self._note(name).is_file() or self._note(name + _OUR_NOTE).is_file()

    def _note(self, name: str) -> Path:
        return self.folder / ".no_exist" / self._commit() / name

    def _download_all(self, retries: bool) -> Path:
        if offline := offline_variable(for_hub=True):
            raise HubNotAskedError(f"{offline} forbids downloading {self.hub_id} from the hub")
        with needs_extra("hub", f"loading {self.hub_id} from the Hugging Face hub"):
            import huggingface_hub  # noqa: F401
        hub_settings.token()  # refuses a malformed token, which the library's error would quote
        try:
            if not retries:
                self._ask_once()
            commit = self._commit()
            file = self._download_best()
            if self._commit() != commit:  # all the files must be of one commit
                file = self._download_best()
        except Exception as error:  # the hub's HTTP client has errors of its own, by its release
            raise self._explained(error) from None
        if file is None and not self.folder.is_dir():
            raise NoSuchRepositoryError(f"the hub has no tokenizer under the name {self.hub_id}")
        if file is None:
            raise VocabularyUnavailableError(
                f"the hub repository {self.hub_id} holds none of "
                f"{', '.join(self.vocabulary_names)} (a GGUF is read only from this machine)"
            )
        self._note_what_is_missing()
        return file

    def _note_what_is_missing(self) -> None:
        for _, name in self.asked:
            if not self._cached(name) and not self._is_noted_missing(name):
                note = self._note(name + _OUR_NOTE)
                with suppress(OSError):  # a cache that is read-only costs only more requests
                    note.parent.mkdir(parents=True, exist_ok=True)
                    note.touch()

    def _ask_once(self) -> None:
        """Raise if the hub gives no answer, where a download would go on retrying."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(self.name, self.vocabulary_names[0], revision=self.revision)
        with _unless_missing():
            get_hf_file_metadata(url)

    def _download_best(self) -> Path | None:
        for name in self.vocabulary_names:
            if file := self._download(name):
                for other in _read_with(name):
                    self._download(other)
                return file
        return None

    def _download(self, name: str) -> Path | None:
        """Return None if there is no such file."""
        from huggingface_hub import hf_hub_download

        if not self._cached(name) and (self._commit(), name) not in self.asked:
            cache = self.folder.parent
            with _unless_missing():
                hf_hub_download(self.name, name, revision=self.revision, cache_dir=cache)
            self.asked.add((self._commit(), name))
        return self._cached(name)

    def _explained(self, error: Exception) -> VocabularyUnavailableError:
        from huggingface_hub import errors

        start = f"{self.hub_id} could not be downloaded from the hub"
        if isinstance(error, errors.GatedRepoError):
            return GatedRepositoryError(
                f"{start}: it is gated. Accept its licence at {hub_settings.endpoint()}/"
                f"{self.name}, then run `hf auth login` or set HF_TOKEN"
            )
        if isinstance(error, errors.RepositoryNotFoundError):
            return NoSuchRepositoryError(f"{start}: there is no such repository, or it is private")
        if isinstance(error, errors.RevisionNotFoundError):
            return VocabularyUnavailableError(f"{start}: it has no revision {self.revision}")
        if isinstance(error, errors.LocalEntryNotFoundError):
            cause = _first_line(error.__cause__ or error)
            return VocabularyUnavailableError(
                f"{start}: it cannot be reached, or refuses ({cause})"
            )
        return VocabularyUnavailableError(f"{start}: {_first_line(error)}")


@contextmanager
def _unless_missing() -> Iterator[None]:
    """Let "no such file" pass, also as the bare 404 of a mirror."""
    from huggingface_hub import errors

    try:
        yield
    except errors.RemoteEntryNotFoundError:
        pass
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        answer = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
        if not isinstance(answer, errors.HfHubHTTPError) or answer.response.status_code != 404:
            raise


def _read_with(name: str) -> tuple[str, ...]:
    return (PAIRS[name], *SETTINGS_FILES) if name in PAIRS else SETTINGS_FILES


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
