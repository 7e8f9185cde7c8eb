"""The work to verify a large method is proportional to its size, or else the method is rejected."""

import sys

import pytest

from jvm.errors import VmExit
from jvm.jdk.boot import attach_class_library, boot
from jvm.linking.verifier.class_verifier import verify_class
from jvm.loading.klass_factory import ClassDefinition
from jvm.oops.oop_maps import OopMaps
from jvm.options import VmOptions
from jvm.throwables import VerifyError
from jvm.vm import VM
from tests.jvm.linking.verifier.assembler import write_code
from tests.support.classfile import ClassBuilder
from tests.support.slow_tests import RUNS_ALL_TESTS

HANDLER_FRAME = "frame / java/lang/Throwable"


def repeat_code(count, text):
    """Return `count` copies of the assembler text `text`, with `#` replaced by the copy's index and `@` by the next."""
    return ", ".join(text.replace("#", str(n)).replace("@", str(n + 1)) for n in range(count))


def generate_handlers(count):
    return repeat_code(count, f"h#:, {HANDLER_FRAME}, athrow")


# For each pattern, a function from a repetition count to the code, and the count that nearly fills a method's 64 KB.
LINEAR_PATTERNS = {
    "straight-line code": (
        lambda n: repeat_code(n, "iconst_0, istore_0, fconst_0, fstore_0") + ", return",
        16000,
    ),
    "deep stack": (
        lambda n: repeat_code(n, "iconst_0") + ", " + repeat_code(n - 1, "iadd") + ", return",
        32000,
    ),
    "branches": (lambda n: repeat_code(n, "iconst_0, ifeq a#, a#:, frame") + ", return", 16000),
    "backward chain": (
        lambda n: (
            f"goto z, a0:, frame, return, {repeat_code(n, 'a@:, frame, goto a#')}, z:, frame, goto a{n}"
        ),
        5000,
    ),
    "locals": (
        lambda n: repeat_code(n, "iconst_0, wide istore #0, iconst_0, ifeq a#, a#:, frame") + ", return",
        6500,
    ),
    "new objects": (
        lambda n: repeat_code(n, "new Big, dup, wide astore #0, invokespecial Big.<init>:()V") + ", return",
        5500,
    ),
    "consecutive handlers": (
        lambda n: (
            repeat_code(n, "a#:, iconst_0, istore_0, b#:, catch a# b# h#")
            + ", return, "
            + generate_handlers(n)
        ),
        8000,
    ),
    "nested handlers": (
        lambda n: (
            f"{repeat_code(n, 'a#:, iconst_0, istore_0, fconst_0, fstore_0, catch a# z h#')}, "
            f"z:, return, {generate_handlers(n)}"
        ),
        8000,
    ),
}
PATTERNS = {(name, version): pattern for name, pattern in LINEAR_PATTERNS.items() for version in (49, 69)}
PATTERNS["subroutine calls", 49] = (lambda n: repeat_code(n, "jsr s") + ", return, s:, astore_0, ret 0", 8000)

TOO_COMPLEX = {
    "exponential subroutine calls": "jsr s0, return, "
    + repeat_code(40, "s#:, astore #, jsr s@, jsr s@, ret #")
    + ", s40:, astore 40, ret 40",
    "handlers times frames": "a:, "
    + repeat_code(5000, "iconst_0, wide istore #")
    + ", z:, return, "
    + repeat_code(5000, "catch a z h#")
    + ", "
    + generate_handlers(5000),
}


def define_class(vm, text, version):
    builder = ClassBuilder("Big", version=(version, 0))
    write_code(builder.method("m", "()V", max_stack=65535, max_locals=65535), text)
    loader = vm.dictionary.boot_loader
    return vm.dictionary.define_class(
        ClassDefinition(builder.to_bytes(), "Big", loader, "test", is_hidden=True)
    )


def find_verify_error(vm, klass, version):
    """Verify the method of `klass` and compute its oop maps. Return the VerifyError's message, or None."""
    try:
        verify_class(klass, vm.dictionary)
    except VerifyError as error:
        return error.message[:300]
    if version == 69:
        OopMaps(klass.get_method("m"))
    return None


def count_trace_events(function, *args):
    """Return the number of Python trace events in `function(*args)`, which is independent of the machine's load."""
    event_count = 0

    def count_event(frame, event, arg):
        nonlocal event_count
        event_count += 1
        return count_event

    previous_trace = sys.gettrace()
    sys.settrace(count_event)
    try:
        function(*args)
    finally:
        sys.settrace(previous_trace)
    return event_count


@pytest.fixture(scope="module")
def results(jdk):
    """Return two dicts by pattern: the error for a large method, and the work ratio of 400 repetitions to 100."""
    errors, growth = {}, {}

    def main():
        attach_class_library(vm)
        boot(vm)
        for (name, version), (generate_code, max_count) in PATTERNS.items():
            count = max_count if RUNS_ALL_TESTS else max_count // 8
            errors[name, version] = find_verify_error(
                vm, define_class(vm, generate_code(count), version), version
            )
            small, large = (
                count_trace_events(
                    find_verify_error, vm, define_class(vm, generate_code(n), version), version
                )
                for n in (100, 400)
            )
            growth[name, version] = large / small
        for name, generate_code in TOO_COMPLEX.items():
            errors[name] = find_verify_error(vm, define_class(vm, generate_code, 49), 49)
        raise VmExit(0)

    with VM(VmOptions(jdk=str(jdk.home))) as vm:
        vm.run(main)
    return errors, growth


def test_large_methods_pass_verification(results):
    errors, _ = results
    assert {key: errors[key] for key in PATTERNS if errors[key]} == {}


def test_work_grows_in_proportion_to_size(results):
    """Four times the size may take four times the work, plus a margin for sorting. Quadratic growth gives 16."""
    _, growth = results
    assert {key: factor for key, factor in growth.items() if not 2 < factor < 5} == {}


def test_too_complex_methods_are_rejected(results):
    errors, _ = results
    for name in TOO_COMPLEX:
        assert errors[name].startswith("Method is too complex")
        assert "Hotplate's limit is" in errors[name]
