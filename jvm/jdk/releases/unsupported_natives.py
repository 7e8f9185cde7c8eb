"""The natives that Hotplate is known not to implement, and the error message for any other unbound native."""

from __future__ import annotations

from jvm.host.jdk.versions import NEWEST_CHECKED_UPDATES, is_checked_update
lazy from jvm.host.jdk.locate import Jdk

# Internal names, grouped by feature. An entry that ends in `/` is a package with its subpackages, and one that ends
# in `.` is a class. Any other entry is one method with its full descriptor, so that a changed descriptor is detected.
_UNSUPPORTED_BY_FEATURE = {
    "AWT, Swing, Java 2D and sound": """
        java/awt/ sun/awt/ sun/font/ sun/java2d/ sun/print/ com/sun/imageio/
        com/sun/java/swing/ com/sun/media/
    """,
    "Other JNI libraries of the JDK": """
        sun/security/jgss/ sun/security/krb5/ sun/security/pkcs11/ sun/security/smartcardio/ sun/nio/ch/sctp/
        jdk/internal/org/jline/ sun/net/sdp/
        sun/net/spi/DefaultProxySelector.getSystemProxies(Ljava/lang/String;Ljava/lang/String;)[Ljava/net/Proxy;
    """,
    "Agents, attaching, JVMCI, Flight Recorder, heap dumps and diagnostic commands": """
        sun/instrument/ sun/tools/attach/ sun/jvm/hotspot/ jdk/vm/ci/ jdk/jfr/ jdk/internal/agent/
        jdk/internal/vm/VMSupport. com/sun/management/internal/DiagnosticCommandImpl.
        com/sun/management/internal/HotSpotDiagnostic.
        jdk/internal/perf/Perf.attach0(I)Ljava/nio/ByteBuffer;
        jdk/internal/perf/Perf.detach(Ljava/nio/ByteBuffer;)V
        jdk/internal/perf/Perf.createByteArray(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;
    """,
    "Continuations. Each virtual thread is bound to a thread of its own": """
        java/lang/VirtualThread. jdk/internal/vm/Continuation.
        java/lang/Thread.setCurrentThread(Ljava/lang/Thread;)V
        java/lang/StackStreamFactory$AbstractStackWalker.setContinuation(J[Ljava/lang/Object;Ljdk/internal/vm/Continuation;)V
    """,
    "The foreign linker": """
        jdk/internal/foreign/abi/
        jdk/internal/loader/RawNativeLibraries.unload0(Ljava/lang/String;J)V
    """,
    "HotSpot's class archive and AOT cache": """
        java/lang/invoke/LambdaProxyClassArchive.
        jdk/internal/misc/CDS.defineArchivedModules(Ljava/lang/ClassLoader;Ljava/lang/ClassLoader;)V
        jdk/internal/misc/CDS.dumpClassList(Ljava/lang/String;)V
        jdk/internal/misc/CDS.dumpDynamicArchive(Ljava/lang/String;)V
        jdk/internal/misc/CDS.logLambdaFormInvoker(Ljava/lang/String;)V
        jdk/internal/misc/CDS.needsClassInitBarrier0(Ljava/lang/Class;)Z
        sun/management/VMManagementImpl.endAOTRecording()Z
    """,
    "A container's limits": """
        jdk/internal/platform/CgroupMetrics.getTotalMemorySize0()J
        jdk/internal/platform/CgroupMetrics.getTotalSwapSize0()J
        jdk/internal/platform/CgroupMetrics.isContainerized0()Z
        com/sun/management/internal/OperatingSystemImpl.getHostConfiguredCpuCount0()I
        com/sun/management/internal/OperatingSystemImpl.getHostOnlineCpuCount0()I
        com/sun/management/internal/OperatingSystemImpl.getHostTotalCpuTicks0()J
        com/sun/management/internal/OperatingSystemImpl.getSingleCpuLoad0(I)D
    """,
    "Management features that the beans report as unsupported, and HotSpot's internal counters": """
        sun/management/HotspotThread.
        sun/management/VMManagementImpl.getClassInitializationTime()J
        sun/management/VMManagementImpl.getClassLoadingTime()J
        sun/management/VMManagementImpl.getClassVerificationTime()J
        sun/management/VMManagementImpl.getInitializedClassCount()J
        sun/management/VMManagementImpl.getLoadedClassSize()J
        sun/management/VMManagementImpl.getMethodDataSize()J
        sun/management/VMManagementImpl.getSafepointCount()J
        sun/management/VMManagementImpl.getSafepointSyncTime()J
        sun/management/VMManagementImpl.getTotalApplicationNonStoppedTime()J
        sun/management/VMManagementImpl.getTotalCompileTime()J
        sun/management/VMManagementImpl.getTotalSafepointTime()J
        sun/management/VMManagementImpl.getUnloadedClassSize()J
        com/sun/management/internal/Flag.setBooleanValue(Ljava/lang/String;Z)V
        com/sun/management/internal/Flag.setDoubleValue(Ljava/lang/String;D)V
        com/sun/management/internal/Flag.setLongValue(Ljava/lang/String;J)V
        com/sun/management/internal/Flag.setStringValue(Ljava/lang/String;Ljava/lang/String;)V
    """,
    "Persistent memory": """
        jdk/internal/misc/Unsafe.writeback0(J)V
        jdk/internal/misc/Unsafe.writebackPostSync0()V
        jdk/internal/misc/Unsafe.writebackPreSync0()V
    """,
    "Natives that the library does not call on Linux": """
        com/sun/security/auth/module/NTSystem.
        java/lang/invoke/MethodHandleNatives.copyOutBootstrapArguments(Ljava/lang/Class;[III[Ljava/lang/Object;IZLjava/lang/Object;)V
        jdk/internal/reflect/ConstantPool.getClassAtIfLoaded0(Ljava/lang/Object;I)Ljava/lang/Class;
        jdk/internal/reflect/ConstantPool.getClassRefIndexAt0(Ljava/lang/Object;I)I
        jdk/internal/reflect/ConstantPool.getFieldAt0(Ljava/lang/Object;I)Ljava/lang/reflect/Field;
        jdk/internal/reflect/ConstantPool.getFieldAtIfLoaded0(Ljava/lang/Object;I)Ljava/lang/reflect/Field;
        jdk/internal/reflect/ConstantPool.getMemberRefInfoAt0(Ljava/lang/Object;I)[Ljava/lang/String;
        jdk/internal/reflect/ConstantPool.getMethodAt0(Ljava/lang/Object;I)Ljava/lang/reflect/Member;
        jdk/internal/reflect/ConstantPool.getMethodAtIfLoaded0(Ljava/lang/Object;I)Ljava/lang/reflect/Member;
        jdk/internal/reflect/ConstantPool.getNameAndTypeRefIndexAt0(Ljava/lang/Object;I)I
        jdk/internal/reflect/ConstantPool.getNameAndTypeRefInfoAt0(Ljava/lang/Object;I)[Ljava/lang/String;
        jdk/internal/reflect/ConstantPool.getTagAt0(Ljava/lang/Object;I)B
        sun/nio/ch/IOUtil.randomBytes([B)Z
        sun/nio/ch/Net.discardOOB(Ljava/io/FileDescriptor;)Z
    """,
}
UNSUPPORTED_NATIVES = tuple(
    entry for entries in _UNSUPPORTED_BY_FEATURE.values() for entry in entries.split()
)


def is_unsupported(native: str) -> bool:
    """Return whether `native`, written as `java/lang/Thread.start0()V`, matches an entry of UNSUPPORTED_NATIVES."""
    return native.startswith(UNSUPPORTED_NATIVES)


def format_unknown_native(jdk: Jdk, native: str) -> str:
    """Return the error message for `native`, which `jdk` declares and which is neither bound nor unsupported."""
    newest_update = NEWEST_CHECKED_UPDATES[jdk.release]
    if is_checked_update(jdk.version):
        cause = f"The builds of JDK {jdk.version} that Hotplate was checked with do not declare it"
    else:
        cause = f"Hotplate was checked with updates up to {newest_update}"
    return (
        f"JDK {jdk.version} in {jdk.home} needs the native {native}, which Hotplate does not implement. {cause}; "
        f"upgrade Hotplate, or run `hotplate jdk install {jdk.release}` and pass the directory that it prints "
        "to --jdk or HOTPLATE_JDK"
    )
