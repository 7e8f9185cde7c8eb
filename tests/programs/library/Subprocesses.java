import java.io.*;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Starting, redirecting, awaiting and ending child processes. */
public class Subprocesses {
    static Path directory;

    static void show(String label, Callable<?> operation) {
        try {
            System.out.println(label + ": " + operation.call());
        } catch (Exception e) {
            System.out.println(label + ": " + e.toString().replace(directory.toString(), "DIRECTORY"));
        }
    }

    static ProcessBuilder createShell(String script) { return new ProcessBuilder("sh", "-c", script); }

    static String getOutcome(ProcessBuilder builder) throws Exception {
        Process child = builder.start();
        return List.of(child.inputReader().lines().toList(), child.errorReader().lines().toList(), child.waitFor())
                .toString();
    }

    public static void main(String[] args) throws Exception {
        directory = Files.createTempDirectory("child");
        File file = directory.resolve("file").toFile();
        show("streams", () -> getOutcome(createShell("echo out; echo err >&2; exit 3")));
        show("merged", () -> getOutcome(createShell("echo out; echo err >&2").redirectErrorStream(true)));
        show("inherited", () -> createShell("echo straight out").inheritIO().start().waitFor());
        show("arguments", () -> getOutcome(new ProcessBuilder("printf", "<%s>", "", "a b", "$HOME;*")));
        show("to a file", () -> getOutcome(createShell("echo echo one").redirectOutput(file)));
        show("appended", () -> getOutcome(createShell("echo echo two").redirectOutput(Redirect.appendTo(file))));
        show("from a file", () -> getOutcome(new ProcessBuilder("cat").redirectInput(file)));
        show("not executable", () -> getOutcome(new ProcessBuilder(file.toString())));
        file.setExecutable(true);
        show("no #! line", () -> getOutcome(new ProcessBuilder("./file").directory(directory.toFile())));
        show("no such program", () -> getOutcome(new ProcessBuilder("no such program")));
        show("no name", () -> getOutcome(new ProcessBuilder("")));
        show("no such directory", () -> getOutcome(createShell("true").directory(directory.resolve("missing").toFile())));
        show("environment", () -> {
            var builder = new ProcessBuilder("env");
            builder.environment().clear();
            builder.environment().putAll(Map.of("A", "b=c", "PATH", "/nowhere"));
            return new TreeSet<>(builder.start().inputReader().lines().toList());
        });
        show("same PATH", () -> createShell("echo $PATH").start().inputReader().readLine().equals(System.getenv("PATH")));
        show("pipeline", () -> ProcessBuilder.startPipeline(List.of(new ProcessBuilder("yes"), createShell("head -n 2")))
                .getLast().inputReader().lines().toList());
        checkRunningProcesses();
        file.delete();
        Files.delete(directory);
    }

    static void checkRunningProcesses() throws Exception {
        Process cat = new ProcessBuilder("cat", "-").start();
        var reader = new FutureTask<>(() -> cat.getInputStream().readNBytes(300_000).length);
        new Thread(reader).start();
        cat.getOutputStream().write(new byte[300_000]);
        show("more than a pipe holds", reader::get);
        show("still running", () -> cat.waitFor(10, TimeUnit.MILLISECONDS) + " " + cat.isAlive());
        show("no exit value yet", cat::exitValue);

        ProcessHandle handle = cat.toHandle(), self = ProcessHandle.current();
        show("family", () -> handle.parent().get().equals(self) + " " + self.children().anyMatch(handle::equals) + " "
                + self.descendants().anyMatch(handle::equals));
        var info = handle.info();
        show("info", () -> List.of(info.command(), List.of(info.arguments().get()), info.user(),
                info.startInstant().isPresent(), info.totalCpuDuration().isPresent()));
        var exit = cat.onExit();
        handle.destroy();
        show("terminated", () -> exit.get().exitValue() + " " + handle.isAlive() + " " + handle.destroy());
        show("gone", () -> ProcessHandle.of(handle.pid()));
        show("killed", () -> {
            Process destroyed = new ProcessBuilder("cat").start();
            destroyed.toHandle().destroyForcibly();
            return destroyed.waitFor();
        });
    }
}
