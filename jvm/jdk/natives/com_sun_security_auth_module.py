"""The natives of com.sun.security.auth.module: the identity of the user."""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.jdk.platform_locale import decode_platform_string
from jvm.oops.handles import Handle
from jvm.vm import VM
from templates.kinds import LONG

natives = Natives("com/sun/security/auth/module/UnixSystem")


@natives("getUnixInfo()V")
def describe_user(vm: VM, system: Handle) -> None:
    users = vm.host.users
    system["uid"], system["gid"] = users.get_user_id(), users.get_group_id()
    system["groups"] = vm.heap.new_array_of(vm.primitives[LONG], list(users.get_supplementary_group_ids()))
    if user := users.find_user(users.get_user_id()):
        system["username"], system["gid"] = decode_platform_string(vm, user.name), user.group_id
