"""The natives of jdk.internal.jimage."""

from __future__ import annotations

from jvm.host.flags import O_RDONLY
from jvm.jdk.native_memory import get_native_bytes
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.java_classes import new_direct_buffer
from jvm.vm import VM

natives = Natives("jdk/internal/jimage/NativeImageBuffer")


@natives("getNativeMap(Ljava/lang/String;)Ljava/nio/ByteBuffer;")
def get_native_map(vm: VM, path: str) -> Handle | None:
    """Return a buffer that maps the module image, or None if `path` is another file."""
    if not vm.jdk.is_module_image(path):
        return None
    fd = vm.host.files.open(bytes(vm.jdk.modules), O_RDONLY)
    try:
        size = vm.host.descriptors.get_size(fd)
        address = vm.c_heap.allocate_pages(size)
        vm.host.mappings.map_file(get_native_bytes(vm, address, size), fd, 0, shared=False)
    finally:
        vm.host.descriptors.close(fd)
    return new_direct_buffer(vm.universe, address, size)
