"""A thread's allocated bytes, notifications of collections, and HotSpotDiagnosticMXBean.dumpThreads."""

from pathlib import Path

from tests.support.process import assert_same


def test_monitoring_beans_agree_with_hotspot(toolchain, fastest_cpu, tmp_path):
    classes = toolchain.compile_directory(Path(__file__).parent / "java")
    arguments = "-Xmx64m", "-cp", classes, "Monitoring", tmp_path
    expected = toolchain.java("-Xint", "-XX:+UseSerialGC", *arguments)
    assert "bytes: [0, 16, 616, 6291472, " in expected.stdout
    assert_same(toolchain.hotplate(fastest_cpu, *arguments), expected)
