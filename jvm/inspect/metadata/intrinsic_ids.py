"""The ids that HotSpot 25's vmIntrinsics gives to the methods that have an intrinsic here."""

from __future__ import annotations

from jvm.linking.intrinsics import find_intrinsic
from jvm.oops.method import Method

# An id is the name of Hotplate's intrinsic, except for these. They are keyed by class and method.
_RENAMED = {
    "Class.cast": "Class_cast",
    "PhantomReference.refersTo0": "PhantomReference_refersTo0",
    "Preconditions.checkIndex": "Preconditions_checkIndex",
    "Reference.refersTo0": "Reference_refersTo0",
    "StrictMath.sqrt": "dsqrt_strict",
    "StringLatin1.indexOf": "indexOfIL",
    "StringLatin1.indexOfChar": "indexOfL_char",
}
# The classes in which the id is the method's name, also where several methods share one intrinsic here.
_NAMED_AFTER_METHOD = {"Object", "System", "Thread"}
# The classes and methods that have no id.
_WITHOUT_ID = {
    *("AccessController", "Arrays", "ArraysSupport.hashCode", "ArraysSupport.unsignedHashCode"),
    *("MutableBigInteger", "Reference.get0", "Reference.reachabilityFence", "String", "Throwable"),
}


def find_intrinsic_id(method: Method) -> str | None:
    """Return the id of `method`, such as `_dsqrt`, or None if it has no intrinsic here or none in HotSpot."""
    class_name = method.holder.name.rpartition("/")[2]
    qualified_name, intrinsic = f"{class_name}.{method.name}", find_intrinsic(method)
    if not intrinsic or class_name in _WITHOUT_ID or qualified_name in _WITHOUT_ID:
        return None
    if class_name in _NAMED_AFTER_METHOD or (class_name == "Unsafe" and intrinsic != "copyMemory"):
        return f"_{method.name}"
    return f"_{_RENAMED.get(qualified_name, intrinsic)}"
