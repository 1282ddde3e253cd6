"""How tests are stored: a workflow's names once, in a list that only grows, and each report as vectors over it."""

import zlib
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


class NameList:
    """One generation of a workflow's names. A new one begins now and then, so that unused names can go."""

    def __init__(self, generation: int, parts: Iterable[bytes] = ()) -> None:
        self.generation = generation  # when it began, in seconds since 1970
        self._names = [name for part in parts for name in zlib.decompress(part).decode().split("\n")]

    def __len__(self) -> int:
        return len(self._names)

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return np.array(self._names, object)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return dict(zip(self._names, count(), strict=False))

    def mask(self, wanted: Container[str]) -> NDArray[np.bool_]:
        return np.fromiter(map(wanted.__contains__, self._names), bool, len(self))

    def extend(self, names: Sequence[str]) -> tuple[Indices, bytes | None]:
        """Where each name is, and the part to store for those that are new."""
        indices = self._indices
        if new := [name for name in names if name not in indices]:
            indices.update(zip(new, count(len(self)), strict=False))
            self._names += new
            vars(self).pop("names", None)
        found = np.fromiter(map(indices.__getitem__, names), np.intp, len(names))
        return found, zlib.compress("\n".join(new).encode(), 1) if new else None


def encode_tests(indices: Indices, outcomes: NDArray[np.uint8], seconds: NDArray[np.float32]) -> bytes:
    """In the list's order, so that the steps between indices are small whatever order the tests ran in."""
    order = np.argsort(indices)
    return pack(np.diff(indices[order], prepend=0).astype("<u4"), outcomes[order], seconds[order].astype("<f2"))


def decode_tests(encoded: bytes) -> tuple[Indices, NDArray[np.uint8], NDArray[np.float32]]:
    steps, outcomes, seconds = unpack(encoded, "<u4", "u1", "<f2")
    return np.cumsum(steps, dtype=np.intp), outcomes, seconds.astype(np.float32)


def pack(*columns: NDArray[Any]) -> bytes:
    """All first bytes of a column, then all second ones, and so on: the high ones then compress to little."""
    planes = (column.view(np.uint8).reshape(-1, column.itemsize).T.tobytes() for column in columns)
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(b"".join(planes)) + compressor.flush()


def unpack(packed: bytes, *kinds: str) -> list[NDArray[Any]]:
    widths = [np.dtype(kind).itemsize for kind in kinds]
    planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(sum(widths), -1)
    by_column = np.split(planes, np.cumsum(widths)[:-1])
    return [np.stack(list(own), axis=1).view(kind).ravel() for own, kind in zip(by_column, kinds, strict=True)]
