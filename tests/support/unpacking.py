"""Read one file with the compiled code and without it. The tests and the fuzzer share this."""

from pathlib import Path
from unittest import mock

from bpe.engines import compiled
from bpe.formats import rank_lines, table
from bpe.spec.vocabulary import Vocabulary


def check_both_ways_agree(data, folder):
    """Return the definition, or None if the file is refused."""
    path = Path(folder, "unpacked.json")
    path.write_bytes(data)
    quick = _outcome(path)
    with mock.patch.object(compiled, "native", None):
        assert _outcome(path) == quick, data
    return quick


def _outcome(path):
    try:
        return table.read(path)
    except ValueError:
        return None


def check_rank_readers_agree(data):
    def outcome(read):
        try:
            return read(data, "ranks")
        except ValueError as error:
            return str(error)

    careful = outcome(lambda *file: Vocabulary.from_ids(rank_lines.parse(*file)))
    assert outcome(rank_lines.unpack) == careful
    assert outcome(rank_lines.parse_quickly) == outcome(rank_lines.parse)
