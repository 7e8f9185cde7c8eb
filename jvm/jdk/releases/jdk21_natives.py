"""The natives that JDK 21 declares and JDK 25 does not. Like all natives, they are bound by name and descriptor."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from jvm.host.flags import F_OK
from jvm.jdk.native_memory import read_c_string
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives import jdk_internal_reflect
from jvm.jdk.natives.java_io import descriptors
from jvm.jdk.natives.java_lang import threads, traces
from jvm.jdk.natives.jdk_internal_misc import scoped_memory
from jvm.jdk.natives.sun_nio_fs import attributes
from jvm.jdk.natives.sun_nio_fs.dispatchers import unix
from jvm.linking import member_names
from jvm.oops.handles import Handle
from jvm.oops.java_classes import CALLER_SENSITIVE, is_reflection_internal
from jvm.oops.klass import ArrayKlass, Klass, PrimitiveType
from jvm.runtime.frames import JavaFrame
from jvm.runtime.values import to_signed
from jvm.throwables import UnsupportedOperationException
from jvm.vm import VM

# Natives that JDK 25 declares under another name

Natives("java/io/FileDescriptor")("sync()V")(descriptors.sync)  # in 21.0.0
Natives("java/lang/Thread")("sleep0(J)V")(threads.sleep)
Natives("jdk/internal/reflect/NativeMethodAccessorImpl")(
    "invoke0(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;"
)(jdk_internal_reflect.invoke)
Natives("jdk/internal/reflect/NativeConstructorAccessorImpl")(
    "newInstance0(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;"
)(jdk_internal_reflect.new_instance)

# Up to 21.0.8. It invalidates the compiled code that has inlined a call site's target, which Hotplate never does.
Natives("java/lang/invoke/MethodHandleNatives").declare_no_ops(
    "clearCallSiteContext(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V"
)


@scoped_memory.natives("closeScope0(Ljdk/internal/foreign/MemorySessionImpl;)Z")
def close_scope(vm: VM, _access: Handle, session: Handle) -> bool:
    """Wait for other threads' accesses to `session`, and return True. HotSpot returns false during an access."""
    scoped_memory.wait_for_accesses(vm, session)
    return True


# Platform queries


@Natives("java/lang/StringUTF16")("isBigEndian()Z")
def is_big_endian(vm: VM) -> bool:
    return False


@Natives("java/util/concurrent/atomic/AtomicLong")("VMSupportsCS8()Z")
def supports_long_cas(vm: VM) -> bool:
    return True


@Natives("jdk/internal/misc/CDS")("isDumpingArchive0()Z", "isDumpingClassList0()Z", "isSharingEnabled0()Z")
def is_cds_in_use(vm: VM) -> bool:
    return False


@Natives("java/io/Console")("encoding()Ljava/lang/String;")
def get_console_encoding(vm: VM) -> None:
    """Return null. Only on Windows does the console have its own encoding."""


# Class

classes = Natives("java/lang/Class")


@classes("getModifiers()I")
def get_modifiers(vm: VM, klass: Klass) -> int:
    return klass.modifiers


@classes("isArray()Z")
def is_array(vm: VM, klass: Klass) -> bool:
    return isinstance(klass, ArrayKlass)


@classes("isInterface()Z")
def is_interface(vm: VM, klass: Klass) -> bool:
    return bool(klass.is_interface)


@classes("isPrimitive()Z")
def is_primitive(vm: VM, klass: Klass) -> bool:
    return isinstance(klass, PrimitiveType)


@classes("getSigners()[Ljava/lang/Object;")
def get_signers(vm: VM, mirror: Handle) -> Handle | None:
    signers = mirror["signers"]
    return vm.heap.new_array_of(signers.array_klass.component, signers.read_elements()) if signers else None


@classes("setSigners([Ljava/lang/Object;)V")
def set_signers(vm: VM, mirror: Handle, signers: Handle | None) -> None:
    mirror["signers"] = signers


# The security manager

ACCESS_CONTROLLER = "java/security/AccessController"
access_controller = Natives(ACCESS_CONTROLLER)


@classes("getProtectionDomain0()Ljava/security/ProtectionDomain;")
@access_controller("getProtectionDomain(Ljava/lang/Class;)Ljava/security/ProtectionDomain;")
def get_protection_domain(vm: VM, mirror: Handle) -> Handle | None:
    domain: Handle | None = mirror["protectionDomain"]
    return domain


@access_controller("getInheritedAccessControlContext()Ljava/security/AccessControlContext;")
def get_inherited_context(vm: VM) -> Handle | None:
    context: Handle | None = vm.thread.object["inheritedAccessControlContext"]
    return context


@access_controller("getStackAccessControlContext()Ljava/security/AccessControlContext;")
def get_stack_context(vm: VM) -> Handle | None:
    """Return an AccessControlContext with the protection domains on the stack.

    The walk ends at the caller of the innermost doPrivileged. The result is None if all frames are fully
    privileged.
    """
    domains: list[Handle] = []
    is_privileged, privileged_context = False, None
    for frame in vm.thread.iterate_frames():
        method = frame.method
        mirror: Handle | None = method.holder.mirror
        if is_privileged := method.name == "executePrivileged" and method.holder.name == ACCESS_CONTROLLER:
            privileged_context, mirror = (
                _read_local_reference(vm, frame, 1),
                _read_local_reference(vm, frame, 2),
            )
        if mirror and (domain := mirror["protectionDomain"]) and domain not in domains:
            domains.append(domain)
        if is_privileged:
            break
    if is_privileged and not domains and not privileged_context:
        return None  # only the library's own code, which has all permissions

    klass = vm.load_boot_class("java/security/AccessControlContext")
    klass.initialize()
    context = vm.heap.new_instance(klass)
    if domains:
        context["context"] = vm.heap.new_array_of(
            vm.load_boot_class("java/security/ProtectionDomain"), domains
        )
    context["privilegedContext"] = privileged_context
    context["isPrivileged"], context["isAuthorized"] = is_privileged, True
    return context


def _read_local_reference(vm: VM, frame: JavaFrame, index: int) -> Handle | None:
    return vm.create_handle(vm.memory.u64[frame.get_local_address(index) >> 3])


@Natives("java/lang/SecurityManager")("getClassContext()[Ljava/lang/Class;")
def get_class_context(vm: VM, _manager: Handle) -> list[Klass]:
    methods = [frame.method for frame in vm.thread.iterate_frames()]
    return [method.holder for method in methods if not (method.is_native or is_reflection_internal(method))]


# StackWalker. These natives return the end index of a batch. The buffer holds either classes or StackFrameInfos.

walkers = Natives(traces.STACK_WALKER_CLASS)
_FILL_CLASS_REFS_ONLY, _GET_CALLER_CLASS = 0x2, 0x4


traces.declare_call_stack_walk(
    "J", lambda frames, mode, size, start, buffer: (size, _fill_buffer(frames, mode, size, start, buffer))
)


@walkers("fetchStackFrames(JJII[Ljava/lang/Object;)I")
def fetch_stack_frames(
    vm: VM, _walker: Handle, mode: int, anchor: int, batch_size: int, start: int, buffer: Handle
) -> int:
    return _fill_buffer(vm.thread.stack_walks[anchor - 1], mode, batch_size, start, buffer)


def _fill_buffer(frames: Iterator[JavaFrame], mode: int, batch_size: int, start: int, buffer: Handle) -> int:
    """Describe up to `batch_size` of `frames` in `buffer`, from index `start`. Return the end index."""
    batch = list(islice(frames, min(batch_size, buffer.length - start)))
    if mode & _GET_CALLER_CLASS and batch and CALLER_SENSITIVE in batch[0].method.vm_annotations:
        raise UnsupportedOperationException(
            f"StackWalker::getCallerClass called from @CallerSensitive '{batch[0].method.external_name}' method"
        )
    for index, frame in enumerate(batch, start):
        method = frame.method
        if mode & _FILL_CLASS_REFS_ONLY:
            buffer[index] = method.holder
        else:
            info = buffer[index]
            member_names.init_method(info["memberName"], method, method.holder)
            info["bci"] = frame.bci
    return start + len(batch)


# Files

file_keys = Natives("sun/nio/ch/FileKey")
file_keys.declare_no_ops("initIDs()V")


@file_keys("init(Ljava/io/FileDescriptor;)V")
def init_file_key(vm: VM, key: Handle, descriptor: Handle) -> None:
    status = vm.host.attributes.get_status(descriptor["fd"])
    key["st_dev"], key["st_ino"] = to_signed(status.device, 64), to_signed(status.inode, 64)


@unix("access0(JI)V")
def check_access(vm: VM, path: int, mode: int) -> None:
    """Throw unless `mode` is permitted for `path`. Declared up to 21.0.5; later updates return errno instead."""
    vm.host.attributes.check_access(read_c_string(vm, path), mode)


@unix("exists0(J)Z")
def exists(vm: VM, path: int) -> bool:
    """Return whether `path` exists. Declared up to 21.0.5."""
    return not attributes.check_access(vm, path, F_OK)


# These times are in microseconds.


@unix("utimes0(JJJ)V")
def utimes(vm: VM, path: int, access_us: int, modification_us: int) -> None:
    vm.host.attributes.set_times(read_c_string(vm, path), access_us * 1000, modification_us * 1000)


@unix("lutimes0(JJJ)V")
def lutimes(vm: VM, path: int, access_us: int, modification_us: int) -> None:
    vm.host.attributes.set_times(
        read_c_string(vm, path), access_us * 1000, modification_us * 1000, follow_links=False
    )


@unix("futimes0(IJJ)V")
def futimes(vm: VM, fd: int, access_us: int, modification_us: int) -> None:
    vm.host.attributes.set_times(fd, access_us * 1000, modification_us * 1000)
