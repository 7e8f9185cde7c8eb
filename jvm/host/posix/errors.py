"""Errors inside a back end have the kernel's numbers. They are translated once, as they leave a topic."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any


def create_host_error(number: int) -> OSError:
    """Return the OSError for `number`, a constant of Python's `errno`."""
    return OSError(number, os.strerror(number))


class ErrorTranslator:
    """A proxy for `topic` that passes each OSError of its methods to `decode_error` before raising it."""

    def __init__(self, topic: object, decode_error: Callable[[OSError], None]) -> None:
        self._topic, self._decode_error = topic, decode_error

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._topic, name)
        if not callable(member):
            return member

        def call_method(*arguments: object, **keywords: object) -> object:
            try:
                return member(*arguments, **keywords)
            except OSError as error:
                self._decode_error(error)
                raise

        setattr(self, name, call_method)
        return call_method
