"""Ages, the adaptive tenuring threshold, and the GC log, against HotSpot's Serial collector."""

import re

import pytest

from tests.support import process

SOURCE = """
public class Aging {
    static Object retained;
    static int length;

    public static void main(String[] args) {
        retained = new byte[Integer.parseInt(args[0]) << 10];
        for (int i = 0; i < Integer.parseInt(args[1]); i++) length = new byte[7 << 20].length;
        if (args.length > 2) System.gc();
    }
}
"""
# Eden takes 12 MB, so each 7 MB array but the first causes a collection. A survivor space takes 6 MB.
HEAP_OPTIONS = "-XX:+UseSerialGC", "-Xms64m", "-Xmx64m", "-Xmn24m", "-XX:SurvivorRatio=2"


@pytest.fixture
def run_on_both_vms(toolchain, fastest_cpu):
    classes = toolchain.compile_source(SOURCE)

    def run_on_both_vms(flags, *arguments, cpu=fastest_cpu, **options):
        command_arguments = *HEAP_OPTIONS, *flags.split(), "-cp", classes, "Aging", *arguments
        expected = process.run(toolchain.jdk.get_tool_path("java"), "-Xint", *command_arguments, **options)
        return toolchain.hotplate(cpu, *command_arguments, **options), expected

    return run_on_both_vms


def parse_age_tables(log):
    """Return the desired size, the new threshold and the ages with at least 2 MB, for each collection in `log`."""
    return [
        (
            re.match(r" (\d+) bytes, new threshold (\d+)", entry).groups(),
            [int(age) for age, size in re.findall(r"- age +(\d+): +(\d+)", entry) if int(size) >= 2 << 20],
        )
        for entry in log.split("Desired survivor size")[1:]
    ]


@pytest.mark.parametrize(
    ("flags", "retained_kilobytes", "expected_ages"),
    [
        ("", "2048", [*range(1, 16)]),
        ("-XX:MaxTenuringThreshold=3", "2048", [1, 2, 3]),
        ("", "4096", [1]),
        ("-XX:TargetSurvivorRatio=90 -XX:+NeverTenure", "4096", [*range(1, 16), 15, 15]),
        ("-XX:+AlwaysTenure", "2048", []),
    ],
)
@pytest.mark.slow_when(flags={"", "-XX:TargetSurvivorRatio=90 -XX:+NeverTenure", "-XX:+AlwaysTenure"})
def test_ages_and_thresholds_match_hotspot(run_on_both_vms, flags, retained_kilobytes, expected_ages):
    actual, expected = run_on_both_vms(f"{flags} -Xlog:gc+age=trace", retained_kilobytes, "18")
    assert [age for _, ages in parse_age_tables(expected.stdout) for age in ages] == expected_ages
    assert parse_age_tables(actual.stdout) == parse_age_tables(expected.stdout)


@pytest.mark.one_cpu
def test_large_objects_are_pretenured(run_on_both_vms, cpu):
    actual, _ = run_on_both_vms(
        "-XX:PretenureSizeThreshold=1m -Xlog:gc+exit:stdout:none", "9000", "0", cpu=cpu
    )
    used = dict(re.findall(r"(\w+) +total \d+K, used (\d+)K", actual.stdout))
    assert int(used["Tenured"]) >= 9000 > 2 * int(used["DefNew"])


def test_log_has_the_lines_and_capacities_of_serial(run_on_both_vms):
    def normalize_log(log):
        lines = re.findall(r"^\[.*?\]\[(\w+) *\]\[(gc|gc,start|gc,heap|gc,cpu) *\] (.*)", log, re.M)
        return [(*prefix, re.sub(r"[\d.]+(?=[KM]\(|M->|m?s)", "N", text)) for *prefix, text in lines]

    actual, expected = run_on_both_vms("-XX:+PrintGCDetails", "1", "2", "full")
    assert ("info", "gc", "GC(1) Pause Full (System.gc()) NM->NM(58M) Nms") in normalize_log(expected.stdout)
    assert normalize_log(actual.stdout) == normalize_log(expected.stdout)


@pytest.mark.slow
def test_log_decorators_and_outputs_match_hotspot(run_on_both_vms, tmp_path):
    decorators = "tg,l,ti,p,hn,un,tn,um,tm,u,utc,t"
    flags = f"-Xlog:gc:stderr:{decorators} -Xlog:gc:file=gc.log:none -Xlog:module+load::none"
    actual, expected = run_on_both_vms(flags, "1", "0", cwd=tmp_path)
    assert re.sub(r"\d+", "0", actual.stderr) == re.sub(r"\d+", "0", expected.stderr)
    assert "java.base location: jrt:/java.base\n" in actual.stdout
    # The earlier run's file has been archived.
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ("gc.log", "gc.log.0"), "Using Serial\n"
    )


@pytest.mark.slow
def test_log_files_rotate(run_on_both_vms, tmp_path):
    run_on_both_vms("-Xlog:gc*:gc-%p.log::filecount=2,filesize=1k", "1", "12", cwd=tmp_path)
    sizes = sorted((path.suffix, path.stat().st_size // 1024) for path in tmp_path.iterdir())
    assert sizes == [(".0", 1), (".0", 1), (".1", 1), (".1", 1), (".log", 0), (".log", 0)]
    actual, _ = run_on_both_vms("-Xlog:gc:missing/gc.log", "1", "0", cwd=tmp_path)
    assert actual == ("", "Error: cannot open the log file 'missing/gc.log': No such file or directory\n", 1)
