"""Sentences that explain a call into the VM: for each of its instructions, or for the whole call."""

from __future__ import annotations

from asm.operands import Reg
from jvm.debugger.code_map import CodeMap, LocatedInstruction
from jvm.inspect.metadata import find_object_klass
from jvm.inspect.metadata.values import format_class_name
from templates.layouts.frame import Frame
from templates.layouts.thread import Globals, JavaThread
from templates.linkage import Stub
lazy from jvm.vm import VM

# For a move in the stub, by the name of its memory operand and whether that is written.
_MOVE_NOTES = {
    (
        JavaThread.runtime_call.qualified_name,
        True,
    ): "Stored the number of the function that the VM is to run.",
    (JavaThread.last_java_sp.qualified_name, True): (
        "Stored rsp, the first half of the last Java frame. It tells the collector where the operand stack ends."
    ),
    (JavaThread.last_java_fp.qualified_name, True): (
        "Stored rbp, which completes the last Java frame. From there the VM finds the method and its bytecode, "
        "and walks the stack."
    ),
    (
        Globals.current_thread.qualified_name,
        False,
    ): "Reloaded r15, since no register survives while the VM runs.",
    (JavaThread.last_java_sp.qualified_name, False): "Restored rsp from the last Java frame.",
    (JavaThread.last_java_fp.qualified_name, False): "Restored rbp from the last Java frame.",
    (JavaThread.vm_result.qualified_name, False): "Loaded the function's result, or 0 if it has none.",
}


def explain_vm_call_step(vm: VM, code: CodeMap, executed: LocatedInstruction) -> str:
    """Return what `executed` has done for a call into the VM, or ""."""
    mnemonic, operands = executed.instruction.mnemonic, executed.instruction.operands
    memory = executed.memory_operand
    name = memory.name if memory else ""
    if executed.codelet is not code.runtime_calls:
        if name == Frame.bcp.qualified_name and "call_vm" in executed.line.phases:
            return "Saved r13 in the frame, where the VM will read which bytecode has called it."
        return ""
    if name == JavaThread.pending_exception.qualified_name:
        return "The VM cannot unwind generated code, so it leaves any exception in pending_exception."
    if mnemonic == "jne":
        return f"{_describe_pending_exception(vm)}."
    if mnemonic in ("push", "pop") and isinstance(register := operands[0], Reg):
        return f"{'Saved' if mnemonic == 'push' else 'Restored'} {register.name}, which the call preserves."
    if mnemonic == "mov" and isinstance(source := operands[1], Reg) and "arguments" in name:
        return f"Stored the argument register {source.name} in the thread, where the VM reads it."
    return _MOVE_NOTES.get((name, operands[:1] == (memory,)), "")


def summarize_vm_call(vm: VM) -> list[str]:
    """Return two sentences on the call into the VM from which the current thread is returning."""
    record = vm.thread.struct
    return [
        f"The stub recorded the last Java frame for stack walks: rsp {record.last_java_sp:#x}, "
        f"rbp {record.last_java_fp:#x}.",
        f"{_describe_pending_exception(vm)}.",
    ]


def _describe_pending_exception(vm: VM) -> str:
    if klass := find_object_klass(vm, vm.thread.struct.pending_exception):
        return f"The thread's pending_exception is a {format_class_name(klass)}, so it goes to {Stub.FORWARD_EXCEPTION}"
    return "The thread's pending_exception is null, so the call returns normally"
