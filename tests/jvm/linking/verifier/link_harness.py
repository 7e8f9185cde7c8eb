"""Link many classes in one run of HotSpot or Hotplate, and report the result for each."""

import struct
from typing import NamedTuple

from tests.support.classfile import ABSTRACT, INTERFACE, PROTECTED, PUBLIC, ClassBuilder
from tests.support.toolchain import NO_INDY

DRIVER_SOURCE = r"""
import java.io.*;
import java.util.*;

public class LinkDriver extends ClassLoader {
    static Map<String, byte[]> library = new HashMap<>();
    final StringBuilder loaded = new StringBuilder();

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        loaded.append(' ').append(name);
        byte[] bytes = library.get(name);
        if (bytes == null) throw new ClassNotFoundException(name);
        return defineClass(name, bytes, 0, bytes.length);
    }

    static String link(Class<?> c) {
        try {
            c.getDeclaredFields();
            return "ok";
        } catch (LinkageError e) {
            return describe(e);
        }
    }

    static String describe(Throwable e) {
        return e.getClass().getSimpleName() + "\1" + e.getMessage();
    }

    static String defineAndLink(byte[] bytes) {
        LinkDriver loader = new LinkDriver();
        try {
            Class<?> c = loader.defineClass(null, bytes, 0, bytes.length);
            loader.loaded.setLength(0);
            String result = link(c), loaded = loader.loaded.toString();
            return loaded + "\1" + (result.equals(link(c)) ? result : "inconsistent");
        } catch (LinkageError e) {
            return "\1" + describe(e);
        }
    }

    public static void main(String[] args) throws IOException {
        DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(args[0])));
        StringBuilder out = new StringBuilder();
        for (int n = in.readInt(); n > 0; n--) {
            String name = in.readUTF();
            byte[] bytes = in.readNBytes(in.readInt());
            if (name.isEmpty()) out.append(defineAndLink(bytes)).append('\2');
            else library.put(name, bytes);
        }
        System.out.print(out);
    }
}
"""


class LinkResult(NamedTuple):
    loaded: list[str]  # the classes outside the JDK that linking has loaded, in order
    error: str  # "ok" if there is none
    message: str = ""


def _build_library():
    """Return the classes that Case refers to.

    Case, Left and Right extend Base, which extends Root. Failure is an exception class.
    """
    root = ClassBuilder("lib/Root")
    root.field("guarded", "I", PROTECTED)
    root.method("guarded", "()V", PROTECTED).return_()
    root.add_default_constructor()
    base = ClassBuilder("lib/Base", extends="lib/Root").add_default_constructor()
    base.method("<init>", "(I)V", PROTECTED).aload_0().invokespecial("lib/Root.<init>:()V").return_()
    interface_flags = PUBLIC | INTERFACE | ABSTRACT
    return [
        root,
        base,
        ClassBuilder("lib/Left", extends="lib/Base"),
        ClassBuilder("lib/Right", extends="lib/Base"),
        ClassBuilder("lib/Other"),
        ClassBuilder("lib/Failure", extends="java/lang/Exception"),
        ClassBuilder("lib/Indirect", flags=interface_flags),
        ClassBuilder("lib/Direct", flags=interface_flags, implements=["lib/Indirect"]),
        ClassBuilder("lib/Unrelated", flags=interface_flags),
    ]


class LinkHarness:
    """Links each class file of `classes` in its own loader. `key` identifies the cached input file."""

    def __init__(self, toolchain, key, classes):
        def write_input(directory):
            entries = [
                (builder.name.replace("/", ".").encode(), builder.to_bytes()) for builder in _build_library()
            ]
            entries += [(b"", data) for data in classes]
            rows = [
                struct.pack(f">H{len(name)}sI", len(name), name, len(data)) + data for name, data in entries
            ]
            (directory / "classes").write_bytes(struct.pack(">I", len(rows)) + b"".join(rows))

        self._toolchain = toolchain
        driver_directory = toolchain.compile_source(DRIVER_SOURCE, NO_INDY)
        self._arguments = (
            "-cp",
            driver_directory,
            "LinkDriver",
            toolchain.get_cached_directory(("link harness", key), write_input) / "classes",
        )

    def run_on_hotspot(self):
        return _parse_results(self._toolchain.java(*self._arguments))

    def run_on_hotplate(self, cpu, *options):
        return _parse_results(self._toolchain.hotplate(cpu, *options, *self._arguments))


def _parse_results(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    rows = [row.split("\1", 2) for row in outcome.stdout.split("\2")[:-1]]
    return [LinkResult(loaded.split(), *error_and_message) for loaded, *error_and_message in rows]
