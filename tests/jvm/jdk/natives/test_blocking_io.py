"""Natives that communicate with the outside of the program: FIFOs, terminals, standard streams and file locks."""

import fcntl
import os
import pty
import select
import subprocess

import pytest

from tests.support import process

PROGRAM_SOURCE = """
import java.io.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.concurrent.*;

public class Main {
    static <T> Future<T> startTask(Callable<T> callable) {
        var task = new FutureTask<>(callable);
        new Thread(task).start();
        return task;
    }

    public static void main(String[] args) throws Exception {
        Path path = Path.of(args[args.length - 1]);
        switch (args[0]) {
            case "fifo" -> {
                var reader = startTask(() -> new FileInputStream(path.toFile()).readAllBytes().length);
                Files.write(path, new byte[200_000]);
                System.out.println(reader.get());
                var writer = startTask(() -> {
                    try (var out = new FileOutputStream(path.toFile())) {
                        out.write(new byte[100_001]);
                        return "written";
                    }
                });
                try (var in = Files.newInputStream(path)) {
                    System.out.println(in.readAllBytes().length + " " + writer.get());
                }
            }
            case "lock" -> {
                var channel = FileChannel.open(path, StandardOpenOption.WRITE);
                System.out.println(channel.tryLock());
                var other = FileChannel.open(path, StandardOpenOption.WRITE);
                var interrupted = new Thread(() -> {
                    try {
                        other.lock();
                    } catch (IOException e) {
                        System.out.println(e);
                    }
                });
                interrupted.start();
                Thread.sleep(50);
                interrupted.interrupt();
                interrupted.join();
                var lock = startTask(channel::lock);
                Thread.sleep(50);
                System.out.println("waiting " + !lock.isDone());
                System.out.println(lock.get().isValid());
            }
            case "console" -> {
                Console console = System.console();
                String name = console.readLine("name? ");
                String password = new String(console.readPassword("password? "));
                console.printf("%s, %s, %s%n", name, password.toUpperCase(), console.isTerminal());
            }
            case "input" -> {
                var line = startTask(() -> new BufferedReader(new InputStreamReader(System.in)).readLine());
                Thread.sleep(50);
                System.out.println("waiting " + System.console());
                System.out.println(line.get());
            }
            default -> System.out.println(java.util.TimeZone.getDefault().getID());
        }
    }
}
"""


@pytest.fixture
def program_args(toolchain):
    return "-cp", toolchain.compile_source(PROGRAM_SOURCE), "Main"


def run_interactively(toolchain, cpu, args, exchanges, *, terminal=False):
    """Run Hotplate with `args` on pipes or a `terminal`, and return the lines of its output.

    Each of `exchanges` is the output to wait for and the response: bytes to write, or a function to call.
    """
    if terminal:
        read_fd, child_stdin = pty.openpty()
        write_fd, child_stdout = os.dup(read_fd), os.dup(child_stdin)
    else:
        (read_fd, child_stdout), (child_stdin, write_fd) = os.pipe(), os.pipe()
    command = process.HOTPLATE, "run", "--cpu", cpu, *args
    env = os.environ | {"HOTPLATE_JDK": str(toolchain.jdk.home)}
    output = b""
    with subprocess.Popen(
        command, stdin=child_stdin, stdout=child_stdout, stderr=child_stdout, env=env
    ) as child:
        try:
            for expected, response in exchanges:
                while expected not in output:
                    assert select.select([read_fd], [], [], 30)[0], output
                    output += os.read(read_fd, 4096)
                response() if callable(response) else os.write(write_fd, response)
            assert child.wait(30) == 0
        finally:
            child.kill()
            for fd in (read_fd, write_fd, child_stdin, child_stdout):
                os.close(fd)
    return output.decode().splitlines()


def test_two_threads_communicate_through_a_fifo(toolchain, cpu, program_args, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    outcome = toolchain.assert_like_java(cpu, *program_args, "fifo", tmp_path / "fifo")
    assert outcome.stdout == "200000\n100001 written\n"


def test_waiting_for_a_lock_blocks_only_its_thread(toolchain, cpu, program_args, tmp_path):
    with (tmp_path / "locked").open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        exchanges = (b"waiting true\n", file.close), (b"\ntrue\n", b"")
        lines = run_interactively(toolchain, cpu, (*program_args, "lock", file.name), exchanges)
    assert lines == ["null", "java.nio.channels.FileLockInterruptionException", "waiting true", "true"]


def test_waiting_for_input_blocks_only_its_thread(toolchain, cpu, program_args):
    exchanges = (b"waiting null\n", b"typed\n"), (b"typed\n", b"")
    assert run_interactively(toolchain, cpu, (*program_args, "input"), exchanges) == ["waiting null", "typed"]


def test_console_does_not_echo_a_password(toolchain, cpu, program_args):
    exchanges = (b"name? ", b"Ada\n"), (b"password? ", b"secret\n"), (b"true\r\n", b"")
    lines = run_interactively(toolchain, cpu, (*program_args, "console"), exchanges, terminal=True)
    assert lines == ["name? Ada", "password? ", "Ada, SECRET, true"]


@pytest.mark.parametrize("zone", ["", ":Asia/Kolkata", "posix/Europe/Paris", "XYZ+3:30", "nonsense"])
def test_default_time_zone_matches_hotspot(toolchain, program_args, zone):
    expected = process.run(toolchain.jdk.get_tool_path("java"), *program_args, "zone", env={"TZ": zone})
    assert expected.stdout
    process.assert_same(toolchain.hotplate("unicorn", *program_args, "zone", env={"TZ": zone}), expected)
