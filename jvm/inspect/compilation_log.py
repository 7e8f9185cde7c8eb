"""-XX:+PrintCompilation and -XX:CompileCommand=print."""

from __future__ import annotations

import sys
from fnmatch import fnmatchcase

from asm.codelet import Codelet
from jvm.oops.method import Method
from templates.layouts.metadata import Access
lazy from asm.listing import list_codelet
lazy from asm.listing_text import render_listing
lazy from jvm.inspect.terminal import print_rows
lazy from jvm.vm import VM


def report_compilation(vm: VM, method: Method, compile_id: int, codelets: list[Codelet]) -> None:
    """Print the log line and the listing of `codelets`, the compiled code of `method`, if the options request them."""
    name = f"{method.holder.external_name}::{method.name}"
    is_listed = any(fnmatchcase(name.replace("::", "."), pattern) for pattern in vm.options.print_compiled)
    if vm.options.print_compilation or is_listed:
        milliseconds = int((vm.host.clock.get_monotonic_seconds() - vm.start_time) * 1e3)
        attributes = "s" if method.access_flags & Access.SYNCHRONIZED else ""
        attributes += "!" if method.code and method.code.handlers else ""
        sizes = f"{method.const_method.code_size} bytes, {codelets[-1].end - codelets[0].start} of code"
        vm.write(1, f"{milliseconds:7} {compile_id:4} {attributes:>2}  {name} ({sizes})\n")
    if is_listed:
        for codelet in codelets:
            print_rows(
                render_listing(list_codelet(codelet, code=vm.memory.read(codelet.start, len(codelet.code))))
            )
        sys.stdout.flush()
