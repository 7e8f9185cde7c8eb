"""A collection neither walks nor scans the frames that have not changed."""

import pytest

from jvm.cli.java_options import parse_command_line
from jvm.gc import roots
from jvm.jdk.launcher import launch
from jvm.options import Program
from jvm.vm import VM

DEPTH = 20_000
SOURCE = f"""
public class Main {{
    static Object garbage;
    static int descend(int depth) {{
        int[] own = {{1}};
        if (depth > 0) return descend(depth - 1) + own[0];
        for (int i = 0; i < 4000; i++) garbage = new byte[32 << 10];
        return 0;
    }}
    public static void main(String[] args) {{ System.exit(descend({DEPTH}) == {DEPTH} ? 0 : 1); }}
}}
"""


@pytest.mark.parametrize("arguments", ["-XX:+UseSerialGC --model 25", "-XX:+UseG1GC"])
def test_young_collections_skip_unchanged_frames(jdk, toolchain, fastest_cpu, monkeypatch, arguments):
    class_path = toolchain.compile_source(SOURCE)
    options = parse_command_line(
        [
            *(
                "--jdk",
                str(jdk.home),
                "--cpu",
                fastest_cpu,
                f"-Djava.class.path={class_path}",
                "-Xint",
                "-Xss8m",
            ),
            *("-Xmx64m", "-Xmn8m", "-XX:MaxTenuringThreshold=2", *arguments.split()),
        ]
    ).options
    frame_counts, root_counts = [0], []
    iterate_frames = roots.JavaThread.iterate_frames

    def count_frames(thread):
        for frame in iterate_frames(thread):
            frame_counts[-1] += 1
            yield frame

    def record_collection(_record):
        root_counts.append((collector.state.roots_end - collector.state.roots) // 8)
        frame_counts.append(0)

    monkeypatch.setattr(roots.JavaThread, "iterate_frames", count_frames)
    with VM(options, tools=()) as vm:
        collector = vm.collected_heap.collector
        collector.listeners.append(record_collection)
        assert launch(vm, Program("Main")) == 0
    assert len(root_counts) > 10 and max(root_counts) > DEPTH
    assert sum(frame_counts) < DEPTH + 2 * roots.WATERMARK_INTERVAL * len(frame_counts)
    assert root_counts[-1] < 4 * roots.WATERMARK_INTERVAL
