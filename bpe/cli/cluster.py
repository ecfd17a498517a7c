"""Connecting to a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bpe.base.extras import needs_extra
from bpe.cli.printing import note

if TYPE_CHECKING:
    from concurrent.futures import Executor

CONNECT_SECONDS = 10


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    with needs_extra("dask", "--scheduler"):
        from distributed import Client, KilledWorker

    with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        if not client.nthreads():
            note(f"waiting for a worker to join {address}")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise OSError(f"workers keep dying on one task: {error}") from None
