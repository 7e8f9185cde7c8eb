"""Resources that C code would pass to Java as pointers, such as open directories. Java receives an id instead."""

from __future__ import annotations

from itertools import count
from typing import Protocol

from jvm.throwables import InternalError


class Resource(Protocol):
    def close(self) -> None: ...


class NativeResources:
    """The open resources of one VM, by id."""

    def __init__(self) -> None:
        self._resources: dict[int, Resource] = {}
        self._ids = count(1)  # 0 is the null pointer

    def add(self, resource: Resource) -> int:
        """Register `resource` and return its id."""
        resource_id = next(self._ids)
        self._resources[resource_id] = resource
        return resource_id

    def get[R: Resource](self, resource_id: int, resource_type: type[R]) -> R:
        """Return the resource `resource_id`. Raise InternalError unless it is open and of `resource_type`."""
        resource = self._resources.get(resource_id)
        if not isinstance(resource, resource_type):
            raise InternalError(f"{resource_id:#x} is not an open {resource_type.__name__}")
        return resource

    def release(self, resource_id: int, resource_type: type[Resource]) -> None:
        """Unregister and close the resource `resource_id`, which must be of `resource_type`."""
        resource = self.get(resource_id, resource_type)
        del self._resources[resource_id]
        resource.close()

    def close(self) -> None:
        """Close all resources that are still open."""
        while self._resources:
            self._resources.popitem()[1].close()
