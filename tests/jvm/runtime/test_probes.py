"""The probe interface, used without the debugger."""

from jvm.jdk.launcher import launch
from jvm.options import Program
from tests.support.in_process import create_test_vm, get_loaded_class

SOURCE = """
public class Probed {
    static Object live = new int[3], dead = new int[4];

    public static void main(String[] args) throws Exception {
        Thread.sleep(100);
        dead = null;
        System.gc();
    }
}
"""


class RecordingTool:
    def __init__(self, vm):
        self.vm, self.execution_count, self.old_addresses, self.new_addresses = vm, 0, None, None

    def execute(self, address):
        self.execution_count += 1
        self.vm.cpu.run(address)

    def handle_idle(self):
        self.old_addresses = [self.read_address("live"), self.read_address("dead")]

    def handle_block(self, thread):
        pass

    def read_address(self, field_name):
        return get_loaded_class(self.vm, "Probed").get_static(field_name).address

    def before_evacuation(self, roots, evacuated):
        self.evacuated = evacuated

    def after_evacuation(self, find_new_address):
        if self.old_addresses:
            self.new_addresses = [find_new_address(address) for address in self.old_addresses]


def test_tool_controls_execution_and_follows_moved_objects(jdk, toolchain):
    with create_test_vm(jdk, toolchain.compile_source(SOURCE)) as vm:
        assert vm.probes.execute == vm.cpu.run
        tool = RecordingTool(vm)
        vm.probes.attach_controller(tool)
        vm.probes.add_evacuation_listener(tool)
        assert launch(vm, Program("Probed")) == 0

        assert tool.execution_count > 0
        assert all(address in tool.evacuated for address in tool.old_addresses)
        assert tool.new_addresses == [tool.read_address("live"), 0]
