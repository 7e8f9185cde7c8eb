"""The natives of jdk.internal.platform. A container's limits are ignored, as with -XX:-UseContainerSupport."""

from jvm.jdk.native_registry import Natives

Natives("jdk/internal/platform/CgroupMetrics").declare_constants({"isUseContainerSupport()Z": False})
