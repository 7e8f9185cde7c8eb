"""Pickling for values that refer to objects of which each process has its own, such as the session."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

type FindKey = Callable[[object], object]  # returns the key that replaces an object, or None to pickle it
type ResolveKey = Callable[[Any], object]


def _reference(key: object) -> object:
    raise NotImplementedError  # `_Unpickler` calls its `resolve_key` instead


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It pickles closures too, which breakpoints and searches consist of."""

    find_key: FindKey

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, tuple):  # most of a snapshot
            return NotImplemented
        key = self.find_key(value)
        return super().reducer_override(value) if key is None else (_reference, (key,))


class _Unpickler(pickle.Unpickler):
    resolve_key: ResolveKey

    def find_class(self, module: str, name: str) -> Any:
        is_reference = (module, name) == (__name__, _reference.__name__)
        return self.resolve_key if is_reference else super().find_class(module, name)


def serialize(value: object, find_key: FindKey) -> bytes:
    """Return `value` pickled, with a key in place of each object for which `find_key` returns one."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.find_key = find_key
    pickler.dump(value)
    return file.getvalue()


def deserialize(data: bytes, resolve_key: ResolveKey) -> Any:
    """Return the value that `serialize` has turned into `data`. `resolve_key` returns the object for each key."""
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.resolve_key = resolve_key
    return unpickler.load()
