"""-Xshare: whether `hotplate run` uses the archive and the application cache, and how the archive is built."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import closing, suppress
lazy import subprocess

from jvm.archive.records import JAVA_BASE
from jvm.archive.storage import ArchiveFile
from jvm.errors import LaunchError
from jvm.host.jdk.image import ModuleImage
from jvm.host.jdk.locate import find_jdk
from jvm.jdk.releases import Release
from jvm.optimizations import Tool, is_archive_disabled
from jvm.options import LaunchMode, Program, VmOptions
lazy from jvm.cli.collector_flags import list_collector_flags
lazy from jvm.cli.header_flags import list_header_flags
lazy from jvm.jdk.archive_builder import build_archive
lazy from jvm.vm import VM

_MIN_HEAP_SIZE = 16 << 20  # the archive's own objects take 2 MB


def can_use_archive(options: VmOptions, tools: Iterable[Tool] = ()) -> bool:
    """Return False if a run with `options` and `tools` shows the archived work, or does it differently."""
    differs_from_archive = (
        any(name.startswith("jdk.module.patch.") for name in options.properties)
        or options.compile_everything
        or options.stress_gc
        or options.omitted_barriers
        or options.verify == "all"
        or options.show_hidden_frames
        or options.changes_library_layouts
        or not (options.finalization and options.compact_strings)
        or not (options.use_fast_empty_methods and options.use_fast_accessor_methods)
    )
    is_possible = options.max_heap_size >= _MIN_HEAP_SIZE and not differs_from_archive
    return options.share != "off" and is_possible and not is_archive_disabled(options, tools)


def can_use_application_cache(options: VmOptions, tools: Iterable[Tool] = ()) -> bool:
    """Return whether a run with `options` uses the application cache. `tools` show the work that it saves."""
    return options.use_application_cache and options.share != "off" and not (tools or options.template_files)


def get_main_module(program: Program | None) -> str:
    """Return the module of `program`'s main class, or "" if it is on the class path."""
    if program and program.mode is LaunchMode.SOURCE:
        return Release.source_launcher.partition("/")[0]
    return program.name.partition("/")[0] if program and program.mode is LaunchMode.MODULE else ""


def _select_archive_module(module: str, image: ModuleImage) -> str:
    """Return `module` if it has an archive of its own, else "". A user's classes are never archived."""
    return module if module != JAVA_BASE and image.read(f"/{module}/module-info.class") else ""


def dump_archive(options: VmOptions, main_module: str) -> None:
    """Build the archive for `options` and `main_module` unless it is up to date, and print its path.

    If several processes call this, one builds and the others wait. Raises LaunchError.
    """
    if options.changes_templates:
        raise LaunchError("the archive has the built-in templates only; leave out --template and --jvmti")
    jdk = find_jdk(options.jdk)
    with closing(ModuleImage(jdk.modules)) as image:
        file = ArchiveFile(jdk, options, _select_archive_module(main_module, image))
    try:
        with file.hold_lock(wait=True):
            if not file.is_valid():
                build_archive(options, file)
                file.remove_expired_archives()
    except OSError as error:
        path = error.filename or file.path
        raise LaunchError(f"cannot write {path}: {error.strerror}; set HOTPLATE_CACHE_DIR") from None
    print(file.path)


def build_archive_in_background(vm: VM, main_module: str) -> None:
    """Start a process that builds the archive that `vm` lacked for `main_module`. It takes a few seconds."""
    options, jdk = vm.options, vm.jdk
    # The common archive comes first, since every run can use it.
    module = _select_archive_module(main_module, vm.image) if vm.archive else ""
    if vm.archive and vm.archive.module == module:
        return
    flag_values = {
        "RewriteBytecodes": options.rewrite_bytecodes,
        "RewriteFrequentPairs": options.rewrite_frequent_pairs,
    }
    flags = [f"-XX:-{name}" for name, is_enabled in flag_values.items() if not is_enabled]
    flags += list_header_flags(options) + list_collector_flags(options)
    flags += ["--model", str(options.model)]
    flags += ["-Xshare:dump", "-m", module] if module else ["-Xshare:dump"]
    program = "import os, sys; os.nice(10); from jvm.cli.main import main; sys.exit(main())"
    with suppress(OSError):  # the directory is read-only, or another process is building it
        with ArchiveFile(jdk, options, module).hold_lock(wait=False):
            pass
        subprocess.Popen(
            [sys.executable, "-P", "-c", program, "run", "--jdk", str(jdk.home), *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
