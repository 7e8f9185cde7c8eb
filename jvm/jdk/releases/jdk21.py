"""The differences of JDK 21 from JDK 25."""

from __future__ import annotations

from asm.layout import At, u8, u16
from jvm.classfile.symbols import VmSymbols
from jvm.host.jdk.versions import Version
from jvm.jdk.releases import Release, jdk21_natives
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass
from templates.layouts.headers import Mirror

__all__ = ["Jdk21", "jdk21_natives"]

_OBJECT_DESCRIPTOR = "Ljava/lang/Object;"


# JDK 25 declares these fields in Java. Injecting them under the same names lets the VM treat both releases alike.
class Mirror21(Mirror[At]):
    modifiers = u16("the result of Class.getModifiers", offset=28)
    primitive = u8("1 for a primitive type", offset=30)


class Jdk21(Release):
    number = 21
    first_free_thread_id = 2
    native_encoding_slot = "file_encoding"
    has_birthtime_available_field = False
    first_update_with_birth_times = (21, 0, 2)
    first_update_with_ipv6_message = (21, 0, 12)
    first_update_with_connect_detail = (21, 0, 13)
    source_launcher = "jdk.compiler/com.sun.tools.javac.launcher.Main"
    continues_inherited_references = False
    injected_layouts = {VmSymbols.CLASS: Mirror21}  # noqa: RUF012 (the base class makes it a Mapping)

    def __init__(self, version: Version) -> None:
        super().__init__(version)
        mirror_fields = ["protectionDomain", "signers", "source_file"]
        if version >= (21, 0, 5):
            mirror_fields.append("init_lock")
        descriptors = {
            VmSymbols.CLASS: dict.fromkeys(mirror_fields, _OBJECT_DESCRIPTOR),
            "java/lang/invoke/ResolvedMethodName": {"vmholder": _OBJECT_DESCRIPTOR},
            "java/lang/VirtualThread": {},
            "jdk/internal/vm/StackChunk": {
                "cont": _OBJECT_DESCRIPTOR,
                "flags": "B",
                "pc": "J",
                "maxThawingSize": "I",
            },
        }
        if version < (21, 0, 9):
            context_fields = {"vmdependencies": "J", "last_cleanup": "J"}
            descriptors["java/lang/invoke/MethodHandleNatives$CallSiteContext"] = context_fields
            descriptors["java/lang/invoke/CallSite"] = {}
        self.injected_descriptors = descriptors

    def has_main_parameter(self, launcher_helper: InstanceKlass) -> bool:
        return not launcher_helper.get_static("mainType") & launcher_helper.get_static("MAIN_WITHOUT_ARGS")

    def is_magic_accessor(self, klass: InstanceKlass) -> bool:
        loader = klass.loader.object
        return loader is not None and loader.klass.name == "jdk/internal/reflect/DelegatingClassLoader"

    def get_frame_method(self, frame_info: Handle) -> Handle:
        method: Handle = frame_info["memberName"]["method"]
        return method
