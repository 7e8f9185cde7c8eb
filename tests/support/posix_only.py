"""Run as a script, this is `hotplate` on the posix back end, in a process that lacks what macOS lacks.

Linux's own functions are removed from Python's modules and from the C library, /proc and /sys cannot be read, and
pages are 16 KB: a call with an address or offset that is not aligned to that fails.
"""

import ctypes
import errno
import mmap
import os
import select
import signal
import sys

PAGE_SIZE = 16384

_REMOVED_NAMES = {
    os: (
        *(
            "eventfd",
            "pipe2",
            "sendfile",
            "copy_file_range",
            "splice",
            "posix_fadvise",
            "posix_fallocate",
            "statx",
        ),
        *(
            "getxattr",
            "setxattr",
            "listxattr",
            "removexattr",
            "memfd_create",
            "pidfd_open",
            "sched_getaffinity",
        ),
        *("fdatasync", "getrandom", "O_PATH", "O_TMPFILE", "O_DIRECT"),
    ),
    select: ("epoll", "EPOLL_CLOEXEC"),
    signal: ("SIGRTMIN", "SIGRTMAX", "pidfd_send_signal"),
}
_REMOVED_C_PREFIXES = (
    *("epoll_", "eventfd", "inotify_", "mremap", "statx", "accept4", "pipe2", "prctl", "syscall", "sendfile"),
    *("copy_file_range", "posix_fadvise", "memfd_create", "sched_", "gettid"),
    *("fcntl", "ioctl", "open"),  # variadic, so ctypes passes their arguments wrongly on Apple Silicon
)
_PROGRAM_PATH = b"/proc/sys/kernel/ostype"  # a test program reads this itself, as a file without a size
# For each C function: the indexes of the arguments that must be multiples of the page size.
_ALIGNED_ARGUMENTS = {"mmap": (0, 5), "munmap": (0,), "msync": (0,), "madvise": (0,), "mincore": (0,)}


def _refuse_linux_paths(event, arguments):
    is_path_event = event in ("open", "os.listdir", "os.scandir") and isinstance(
        arguments[0], str | bytes | os.PathLike
    )
    if (
        is_path_event
        and f"{os.fsdecode(arguments[0])}/".startswith(("/proc/", "/sys/", "/etc/mtab/"))
        and arguments[0] != _PROGRAM_PATH
    ):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])


def _remove_linux_functions():
    for module, names in _REMOVED_NAMES.items():
        for name in names:
            vars(module).pop(name, None)
    os.process_cpu_count = os.cpu_count  # as `os` defines it without sched_getaffinity
    find_function = ctypes.CDLL.__getitem__

    def find_portable_function(library, name):
        if name.startswith(_REMOVED_C_PREFIXES):
            raise AttributeError(name)
        return find_function(library, name)

    ctypes.CDLL.__getitem__ = find_portable_function
    sys.modules["jvm.host.linux"] = None
    sys.addaudithook(_refuse_linux_paths)


def _require_large_pages(libc, name, indexes):
    function = getattr(libc, name)

    def call_with_large_pages(*arguments):
        values = [getattr(argument, "value", argument) or 0 for argument in arguments]
        if any(values[index] % PAGE_SIZE for index in indexes):
            ctypes.set_errno(errno.EINVAL)
            return -1
        if name == "mincore":  # the kernel writes a byte for each of its own, smaller pages
            small_flags = ctypes.create_string_buffer(-(-values[1] // 4096))
            result = function(*arguments[:2], small_flags)
            arguments[2].raw = small_flags.raw[:: PAGE_SIZE // 4096]
            return result
        if name == "mmap" and not values[0]:  # the kernel aligns only to its own pages
            address = function(0, values[1] + 2 * PAGE_SIZE, *arguments[2:])
            return address if address == -1 else address + -address % PAGE_SIZE
        return function(*arguments)

    setattr(libc, name, call_with_large_pages)


def main():
    os.environ["HOTPLATE_HOST"] = "posix"
    has_small_pages, mmap.PAGESIZE = mmap.PAGESIZE == 4096, PAGE_SIZE
    _remove_linux_functions()
    from asm.virtual_memory import libc
    from jvm.cli.main import main as run_command

    for name, indexes in _ALIGNED_ARGUMENTS.items() if has_small_pages else ():
        _require_large_pages(libc, name, indexes)
    sys.exit(run_command())


if __name__ == "__main__":
    main()
