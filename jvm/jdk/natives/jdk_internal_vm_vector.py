"""The natives of the Vector API. No vector instructions are generated, so the API uses its Java implementation."""

from jvm.jdk.native_registry import Natives

Natives("jdk/internal/vm/vector/VectorSupport").declare_constants(
    {
        "registerNatives()I": 0,
        "getMaxLaneCount(Ljava/lang/Class;)I": -1,
        "getCPUFeatures()Ljava/lang/String;": "",
    }
)
