"""Run many small sets of classes in one VM, each in a loader of its own."""

from tests.support.toolchain import NO_INDY

RUNNER = r"""
import java.io.*;
import java.lang.reflect.*;

public class Runner extends ClassLoader {
    static StringBuilder steps = new StringBuilder();
    final File directory;

    Runner(File directory) {
        this.directory = directory;
    }

    /** Records a scenario's progress. */
    public static void step() {
        steps.append("step ");
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (InputStream in = new FileInputStream(new File(directory, name.replace('.', '/') + ".class"))) {
            byte[] bytes = in.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name);
        }
    }

    String attempt() throws Exception {
        String phase = "load";
        try {
            Class<?> c = loadClass("Case");
            phase = "link";
            Method run = c.getMethod("run");
            run.setAccessible(true);
            phase = "initialize";
            return String.valueOf(run.invoke(null));
        } catch (InvocationTargetException e) {
            return "run " + describe(e.getCause());
        } catch (LinkageError | VirtualMachineError e) {
            return phase + " " + describe(e);
        }
    }

    /** Returns the class name of `e`, with a LinkageError's first line if the property "messages" is true. */
    static String describe(Throwable e) {
        String name = e.getClass().getSimpleName();
        if (!Boolean.getBoolean("messages") || !(e instanceof LinkageError)) return name;
        return name + ": " + String.valueOf(e.getMessage()).split("\n")[0].replaceAll("@\\w+", "@id");
    }

    public static void main(String[] args) throws Exception {
        for (int n = 0; new File(args[0], "" + n).exists(); n++) {
            Runner runner = new Runner(new File(args[0], "" + n));
            for (int attempt = 0; attempt < 2; attempt++) {
                steps.setLength(0);
                String outcome = runner.attempt();
                System.out.print(steps + outcome + (attempt == 0 ? "; " : "\n"));
            }
        }
    }
}
"""


class Scenarios:
    """A scenario is a list of ClassBuilders. Its class `Case` has a static method `run`, which is called twice."""

    def __init__(self, toolchain, key, builders):
        """`builders` maps each title to a function that returns a scenario. `key` identifies the set in the cache."""

        def write_classes(directory):
            for index, build in enumerate(builders.values()):
                for builder in build():
                    builder.write(directory / str(index))

        self._toolchain, self._titles = toolchain, list(builders)
        runner = toolchain.compile_source(RUNNER, NO_INDY)
        self.arguments = (
            "-cp",
            runner,
            "Runner",
            toolchain.get_cached_directory(("scenarios", key), write_classes),
        )

    def on_hotspot(self, *options):
        return self._split_by_title(self._toolchain.java(*options, *self.arguments))

    def on_hotplate(self, cpu, *options):
        return self._split_by_title(self._toolchain.hotplate(cpu, *options, *self.arguments))

    def _split_by_title(self, outcome):
        lines = outcome.stdout.splitlines()
        assert outcome.exit_code == 0, (self._titles[min(len(lines), len(self._titles) - 1)], outcome.stderr)
        return dict(zip(self._titles, lines, strict=True))
