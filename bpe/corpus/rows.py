"""What the readers of JSON Lines, Parquet and tables share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple


class Rows(NamedTuple):
    """Neighbouring rows of a file. Handling each on its own would cost more than its tokens do."""

    place: str  # without the number, as in "a.jsonl, line"
    numbers: Sequence[int]
    values: list[Any]

    def placed(self) -> Iterator[tuple[str, Any]]:
        return zip((f"{self.place} {number}" for number in self.numbers), self.values, strict=True)


def no_such_field(place: str, field: str | None, fields: Iterable[str]) -> str:
    found = ", ".join(map(repr, fields)) or "none"
    return (
        f"{place}: there is no field {field!r} (found: {found:.200}). "
        "Name one with --field, or read the file as it stands with --format text"
    )
