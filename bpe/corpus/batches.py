"""Hand documents of any length to an engine in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bpe.corpus.documents import Bulk
from bpe.corpus.rows import Rows
from bpe.runtime.safe_cuts import Cutter

TASK_CHARACTERS = 2**18
TASK_TEXTS = 2**15


class Batch(NamedTuple):
    """Parts of documents, cut only where that changes no id."""

    texts: list[str]
    document_ends: list[int]  # for each document that ends here, how many texts come before its end

    @property
    def is_open(self) -> bool:
        """Does its last document go on in the next batch?"""
        return len(self.texts) > max(self.document_ends[-1:], default=0)

    def by_document(self) -> Iterator[tuple[list[str], bool]]:
        """Yield the texts of each document, and whether the document ends with them."""
        start = 0
        for end in self.document_ends:
            yield self.texts[start:end], True
            start = end
        if self.is_open:
            yield self.texts[start:], False


def documents_in(bulk: Bulk) -> int:
    return len(bulk.values) if isinstance(bulk, Rows) else 1


def batches(
    bulks: Iterable[Bulk], cutter: Cutter, characters: int = TASK_CHARACTERS
) -> Iterator[Batch]:
    batch, size = Batch([], []), 0
    for bulk in bulks:
        for texts in [bulk.values] if isinstance(bulk, Rows) else zip(cutter.recut(bulk.blocks)):
            if size >= characters or len(batch.texts) >= TASK_TEXTS:
                yield batch
                batch, size = Batch([], []), 0
            batch.texts.extend(texts)
            size += sum(map(len, texts))
        stop = len(batch.texts) + 1
        batch.document_ends.extend(range(stop - documents_in(bulk), stop))
    yield batch
