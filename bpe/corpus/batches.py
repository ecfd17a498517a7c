"""Hand documents of any length to an engine in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bpe.corpus.reading import Document
from bpe.cuts import Cutter

BATCH_CHARACTERS = 2**22
BATCH_TEXTS = 2**15


class Batch(NamedTuple):
    """Parts of documents, cut only where that changes no id."""

    texts: list[str]
    document_ends: list[int]  # for each document that ends here, how many texts come before its end


def batches(
    documents: Iterable[Document], cutter: Cutter, characters: int = BATCH_CHARACTERS
) -> Iterator[Batch]:
    batch, size = Batch([], []), 0
    for document in documents:
        for text in cutter.recut(document.blocks):
            if size >= characters or len(batch.texts) >= BATCH_TEXTS:
                yield batch
                batch, size = Batch([], []), 0
            batch.texts.append(text)
            size += len(text)
        batch.document_ends.append(len(batch.texts))
    yield batch
