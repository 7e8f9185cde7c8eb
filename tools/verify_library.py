"""Verify every class of the given JDK modules, which a normal run does not verify, and print the time taken.

Each class is verified twice. The first pass loads the classes that verification needs, and the second is timed.
"""

import argparse
import gc
import sys
import time
from typing import NamedTuple, NoReturn

from asm.cpu import CPU_NAMES
from jvm.errors import LaunchError, VmExit
from jvm.jdk.boot import attach_class_library, boot
from jvm.linking.verifier.class_verifier import verify_class
from jvm.oops.klass import InstanceKlass
from jvm.oops.loader_data import ClassLoaderData
from jvm.options import VmOptions
from jvm.throwables import JavaError
from jvm.vm import VM

DEFAULT_MODULES = ["java.base", "jdk.compiler"]


class Timing(NamedTuple):
    seconds: float
    name: str
    code_size: int


def list_class_names(vm: VM, module: str) -> list[str]:
    prefix = f"/{module}/"
    entries = [name for name in vm.image.list_names() if name.startswith(prefix)]
    names = {name.removeprefix(prefix).removesuffix(".class") for name in entries if name.endswith(".class")}
    if not names:
        raise LaunchError(f"the JDK has no module {module}")
    return sorted(names - {"module-info"})


def time_verification(vm: VM, name: str, loader: ClassLoaderData) -> Timing:
    klass = vm.dictionary.find_class(name, vm.dictionary.boot_loader) or vm.dictionary.resolve_class(
        name, loader
    )
    assert isinstance(klass, InstanceKlass)
    verify_class(klass, vm.dictionary)
    start = time.process_time()
    verify_class(klass, vm.dictionary)
    seconds = time.process_time() - start
    return Timing(seconds, name, sum(len(code.bytecodes) for m in klass.methods.values() if (code := m.code)))


def verify_module(vm: VM, module: str, stride: int) -> bool:
    """Verify every `stride`th class of `module`, print the timings, and return whether all of them pass."""
    loader = vm.dictionary.get_loader_data(
        vm.load_boot_class("java/lang/ClassLoader").get_method("getSystemClassLoader")()
    )
    names, timings = list_class_names(vm, module)[::stride], []
    for name in names:
        try:
            timings.append(time_verification(vm, name, loader))
        except JavaError as error:
            print(f"{name}: {error}")
    print(f"{module}: {len(timings)} of {len(names)} classes pass")
    if code_size := sum(timing.code_size for timing in timings):
        seconds, slowest = sum(timing.seconds for timing in timings), max(timings)
        print(
            f"  {seconds / len(timings) * 1e3:.2f} ms per class, {seconds / code_size * 1e6:.2f} us per byte of code"
        )
        print(f"  slowest: {slowest.name}, {slowest.seconds * 1e3:.0f} ms for {slowest.code_size} bytes")
    return len(timings) == len(names)


def main(args: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "modules", nargs="*", default=DEFAULT_MODULES, help=f"default: {' '.join(DEFAULT_MODULES)}"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth class")
    parser.add_argument("--cpu", choices=CPU_NAMES, default=VmOptions.cpu, help="for the class loaders")
    parser.add_argument("--jdk", metavar="HOME")
    options = parser.parse_args(args)
    if options.every < 1:
        parser.error("--every must be at least 1")

    def run_main_thread() -> NoReturn:
        attach_class_library(vm)
        boot(vm)
        results = [verify_module(vm, module, options.every) for module in options.modules]
        raise VmExit(0 if all(results) else 1)

    gc.set_threshold(1_000_000)  # as `hotplate run` does
    try:
        with VM(VmOptions(jdk=options.jdk, cpu=options.cpu)) as vm:
            return vm.run(run_main_thread)
    except LaunchError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
