"""Run a VM inside the test's own process, to inspect state that no Java program can see."""

from contextlib import contextmanager

from jvm.jdk.launcher import launch
from jvm.optimizations import Tool
from jvm.options import Program, VmOptions
from jvm.vm import VM


def create_test_vm(jdk, class_path, tools=(Tool.DEBUGGER,), archive_module=None, **options):
    options = VmOptions(jdk=str(jdk.home), properties={"java.class.path": str(class_path)}, **options)
    return VM(options, tools=tools, archive_module=archive_module)


def observe_from(vm, class_name, observer):
    """Call `observer` before each bytecode, starting at the initialization of `class_name`."""

    def start_observing(klass):
        if klass.name == class_name:
            vm.probes.set_bytecode_listener(observer)

    vm.initializer.request_listeners.append(start_observing)


@contextmanager
def run_in_process(jdk, class_path, main_class, observer=None, watch_from=None, **options):
    """Run `main_class`, assert that it exits with 0, and yield the VM, which is still open.

    `observer` is called before each bytecode from the initialization of `watch_from`, by default
    `main_class`.
    """
    with create_test_vm(jdk, class_path, **options) as vm:
        if observer:
            observe_from(vm, watch_from or main_class, observer)
        assert launch(vm, Program(main_class)) == 0
        yield vm


def get_loaded_class(vm, name):
    (klass,) = (klass for klass in vm.klass_at.values() if klass.name == name)
    return klass
