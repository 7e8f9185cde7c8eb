"""Updates of the JDK that differ from the installed ones, simulated by patching the installed class libraries."""

import pytest

from jvm.host.jdk.versions import NEWEST_CHECKED_UPDATES, is_checked_update
from jvm.jdk.native_registry import find_native
from jvm.jdk.releases import create_release
from jvm.linking.intrinsics import NATIVE_INTRINSICS
from templates.layouts.metadata import Access
from tests.support import process
from tests.support.class_library import add_native, create_patched_jdk, delegate_getter, read_class

# The natives in use that some, but not all, of the checked updates of a release declare.
VARYING_NATIVES = """
25 java/io/Console.istty()Z
25 java/io/Console.ttyStatus()I
25 java/lang/ref/Reference.get0()Ljava/lang/Object;
25 sun/nio/ch/NativeThread.supportPendingSignals0()Z
21 java/io/FileDescriptor.sync()V
21 java/io/FileDescriptor.sync0()V
21 java/lang/invoke/MethodHandleNatives.clearCallSiteContext(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V
21 jdk/net/LinuxSocketOptions.getTcpKeepAliveProbes0(I)I
21 jdk/net/LinuxSocketOptions.getTcpkeepAliveProbes0(I)I
21 jdk/net/LinuxSocketOptions.setTcpKeepAliveProbes0(II)V
21 jdk/net/LinuxSocketOptions.setTcpkeepAliveProbes0(II)V
21 sun/nio/ch/Net.shouldShutdownWriteBeforeClose0()Z
21 sun/nio/fs/UnixNativeDispatcher.access0(JI)I
21 sun/nio/fs/UnixNativeDispatcher.access0(JI)V
21 sun/nio/fs/UnixNativeDispatcher.exists0(J)Z
"""

NEWER_UPDATE_SOURCE = """
import java.lang.ref.*;
import java.lang.reflect.*;
import java.net.*;

public class NewerUpdate {
    static void invoke(String name, Class<?> result) throws Exception {
        for (Method method : Runtime.class.getMethods()) {
            if (!method.getName().equals(name) || method.getReturnType() != result) continue;
            try {
                System.out.println(method.invoke(Runtime.getRuntime()));
            } catch (InvocationTargetException e) {
                System.out.println(e.getCause());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Object referent = new StringBuilder("referent");
        Reference<Object> live = new WeakReference<>(referent), dead = new WeakReference<>(new Object());
        System.gc();
        int matchCount = 0;
        for (int i = 0; i < 100_000; i++) if (live.get() == referent && dead.get() == null) matchCount++;
        System.out.println(matchCount + " " + new SoftReference<>(referent).get());
        invoke("addedLater", int.class);
        invoke("addedLater", int.class);
        invoke("freeMemory", int.class);

        ServerSocket closed = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        closed.close();
        for (int timeout : new int[] {0, 60_000}) {
            try (Socket socket = new Socket()) {
                socket.connect(closed.getLocalSocketAddress(), timeout);
            } catch (ConnectException e) {
                System.out.println(e.getMessage());
            }
        }
    }
}
"""

EARLY_21_SOURCE = """
import java.lang.foreign.*;
import java.lang.reflect.*;
import java.nio.file.*;
import java.nio.file.attribute.*;

public class Early21 {
    static void invoke(String name, Class<?> result, Object... arguments) throws Exception {
        for (Method method : Class.forName("sun.nio.fs.UnixNativeDispatcher").getDeclaredMethods()) {
            if (!method.getName().equals(name) || method.getReturnType() != result) continue;
            method.setAccessible(true);
            try {
                System.out.println(method.invoke(null, arguments));
            } catch (InvocationTargetException e) {
                System.out.println(e.getCause());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Path file = Files.createFile(Path.of(args[0]));
        try (Arena arena = Arena.ofShared()) {
            for (String path : new String[] {args[0], args[0].concat(".missing")}) {
                long address = arena.allocateUtf8String(path).address();
                invoke("exists0", boolean.class, address);
                invoke("access0", void.class, address, 4);  // R_OK
            }
        }
        System.out.println("closed");
        Files.setLastModifiedTime(file, FileTime.fromMillis(1000));
        System.out.println(Files.readAttributes(file, BasicFileAttributes.class).creationTime());
    }
}
"""


@pytest.mark.parametrize("row", VARYING_NATIVES.strip().splitlines())
def test_native_of_another_update_is_bound(row):
    release, native = row.split()
    create_release(release)
    class_name, signature = native.split(".")
    name, parenthesis, descriptor_tail = signature.partition("(")
    key = class_name, name, parenthesis + descriptor_tail
    assert key in NATIVE_INTRINSICS or find_native(*key)


@pytest.fixture(scope="module")
def newer_update(toolchain):
    """A JDK in which Reference.get calls get0, and Runtime has a new native and one with another result type."""
    jdk, reference, runtime = toolchain.jdk, "java/lang/ref/Reference", "java/lang/Runtime"
    classes = {
        reference: delegate_getter(read_class(jdk, reference), "get", "get0"),
        runtime: add_native(add_native(read_class(jdk, runtime), "addedLater", "()I"), "freeMemory", "()I"),
    }
    version = f"{jdk.release}.0.99"
    return toolchain.get_cached_directory(
        "newer update", lambda home: create_patched_jdk(jdk, home, version, classes)
    )


def test_newer_update_runs_and_reports_unknown_natives(toolchain, newer_update, cpu):
    classes = toolchain.compile_source(NEWER_UPDATE_SOURCE, "-XDstringConcat=inline")
    outcome = toolchain.hotplate(cpu, "--jdk", newer_update, "-Xshare:off", "-cp", classes, "NewerUpdate")
    assert outcome.stdout.splitlines() == [
        "100000 referent",
        "java.lang.UnsatisfiedLinkError: 'int java.lang.Runtime.addedLater()'",
        "java.lang.UnsatisfiedLinkError: 'int java.lang.Runtime.addedLater()'",
        "java.lang.UnsatisfiedLinkError: 'int java.lang.Runtime.freeMemory()'",
        "Connection refused",
        "Connection refused (connect failed)",
    ]
    release = toolchain.jdk.release
    for message, name in zip(outcome.stderr.splitlines(), ("addedLater", "freeMemory"), strict=True):
        assert message.startswith(f"Error: JDK {release}.0.99 in {newer_update} needs the native ")
        assert f"java/lang/Runtime.{name}()I" in message
        assert f"up to {NEWEST_CHECKED_UPDATES[release]}" in message
        assert f"`hotplate jdk install {release}`" in message


def test_javap_needs_no_release_file(toolchain, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/modules").symlink_to(toolchain.jdk.modules)
    outcome = process.hotplate("javap", "java.sql.Driver", env={"HOTPLATE_JDK": str(tmp_path)})
    assert "public interface java.sql.Driver" in outcome.stdout, outcome.stderr


def test_early_update_of_21_with_preview_features(toolchain21, fastest_cpu, tmp_path):
    jdk, name = toolchain21.jdk, "sun/nio/fs/UnixNativeDispatcher"
    dispatcher = add_native(read_class(jdk, name), "access0", "(JI)V", Access.STATIC)
    dispatcher = add_native(dispatcher, "exists0", "(J)Z", Access.STATIC)
    home = create_patched_jdk(jdk, tmp_path / "jdk", "21.0.1", {name: dispatcher})
    classes = toolchain21.compile_source(EARLY_21_SOURCE, "--enable-preview", "--release", "21")
    options = "--jdk", home, "-Xshare:off", "--enable-preview", "--add-opens=java.base/sun.nio.fs=ALL-UNNAMED"
    outcome = toolchain21.hotplate(fastest_cpu, *options, "-cp", classes, "Early21", tmp_path / "file")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert outcome.stdout.splitlines() == [
        "true",
        "null",
        "false",
        "sun.nio.fs.UnixException: No such file or directory",
        "closed",
        "1970-01-01T00:00:01Z",  # before 21.0.2, the creation time is the modification time
    ]


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("25", True),
        ("25-ea", True),
        ("25.0.5", True),
        ("21.0.9", True),
        ("25.0.99-ea", False),
        ("21.1", False),
    ],
)
def test_updates_are_compared_by_number(version, expected):
    assert is_checked_update(version) is expected


@pytest.mark.parametrize(
    ("version", "has_ipv6_message", "has_connect_detail"),
    [
        ("25.0.2", False, False),
        ("25.0.3", True, False),
        ("25.0.4", True, True),
        ("21.0.11", False, False),
        ("21.0.12.1", True, False),
        ("21.0.13", True, True),
    ],
)
def test_socket_messages_follow_the_update(version, has_ipv6_message, has_connect_detail):
    release = create_release(version)
    assert release.ipv6_unavailable_message.startswith("IPv6 ") is has_ipv6_message
    expected = "Connection refused (connect failed)" if has_connect_detail else "Connection refused"
    assert release.format_connect_error("Connection refused", "connect failed") == expected
