import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.IOException;
import java.io.PrintStream;
import java.io.StringWriter;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.lang.model.SourceVersion;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.type.TypeKind;
import javax.lang.model.util.ElementFilter;
import javax.lang.model.util.Elements;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/**
 * Compiles a source file by the rules of the JDK's source launcher, which the javac command cannot do: a public
 * class may have any name, and malformed bytes are replaced. It runs on the JDK's own VM; see source_compiler.py.
 *
 * <p>Arguments: the file, then javac's options. Diagnostics go to stderr, and the exit status is 1 if there are
 * errors. Stdout gets one "key value" line for each of: the package, each top-level class in the order of the
 * source, and each class of the file that has a main method.
 */
public final class SourceCompiler {
    private static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();
    private static final PrintStream REPORT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    public static void main(String[] args) throws IOException {
        Path file = Path.of(args[0]);
        List<String> options = List.of(args).subList(1, args.length);
        JavaFileObject source = new SourceFile(file);
        StandardJavaFileManager files = COMPILER.getStandardFileManager(null, null, null);

        var parser = (JavacTask) COMPILER.getTask(new StringWriter(), files, null, null, null, List.of(source));
        CompilationUnitTree unit = parser.parse().iterator().next();
        String packageName = unit.getPackageName() == null ? "" : unit.getPackageName().toString();
        REPORT.println("package ".concat(packageName));
        for (var declaration : unit.getTypeDecls()) {
            if (declaration instanceof ClassTree type) {
                REPORT.println("class ".concat(type.getSimpleName().toString()));
            }
        }

        Path root = findSourceRoot(file, packageName);
        boolean isModular = Files.exists(root.resolve("module-info.java"));
        files.setLocationFromPaths(StandardLocation.SOURCE_PATH, isModular ? List.of() : List.of(root));

        StringWriter diagnostics = new StringWriter();
        boolean succeeded = compile(files, source, options, diagnostics);
        System.err.print(diagnostics);
        System.exit(succeeded ? 0 : 1);
    }

    /** The directory where the package's directories start, or the file's own if its path lacks them. */
    private static Path findSourceRoot(Path file, String packageName) {
        Path directory = file.toAbsolutePath().normalize().getParent();
        Path packagePath = Path.of(packageName.replace('.', '/'));
        if (!packageName.isEmpty() && directory.endsWith(packagePath)) {
            for (int depth = 0; depth < packagePath.getNameCount(); depth++) {
                directory = directory.getParent();
            }
        }
        return directory;
    }

    private static boolean compile(
            StandardJavaFileManager files, JavaFileObject source, List<String> options, StringWriter diagnostics) {
        var task = (JavacTask) COMPILER.getTask(diagnostics, files, null, options, null, List.of(source));
        task.addTaskListener(new TaskListener() {
            @Override
            public void started(TaskEvent event) {
                boolean isOurs = event.getSourceFile() != null && event.getSourceFile().toUri().equals(source.toUri());
                if (isOurs && event.getKind() == TaskEvent.Kind.GENERATE) {
                    reportMainMethod(task.getElements(), event.getTypeElement());
                }
            }
        });
        return task.call();
    }

    private static void reportMainMethod(Elements elements, TypeElement type) {
        for (ExecutableElement method : ElementFilter.methodsIn(elements.getAllMembers(type))) {
            var parameters = method.getParameters();
            String parameter = parameters.size() == 1 ? parameters.get(0).asType().toString() : "";
            if (method.getSimpleName().contentEquals("main")
                    && !method.getModifiers().contains(Modifier.PRIVATE)
                    && method.getReturnType().getKind() == TypeKind.VOID
                    && (parameters.isEmpty() || parameter.replace("...", "[]").endsWith("java.lang.String[]"))) {
                REPORT.println("main ".concat(elements.getBinaryName(type).toString()));
            }
        }
    }

    private static final class SourceFile extends SimpleJavaFileObject {
        private final Path file;
        private final String text;

        SourceFile(Path file) throws IOException {
            super(file.toUri(), Kind.SOURCE);
            this.file = file;
            String decoded = new String(Files.readAllBytes(file), Charset.defaultCharset());
            text = decoded.startsWith("\ufeff") ? decoded.substring(1) : decoded;
        }

        @Override
        public String getName() {
            return file.toString();
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return text;
        }

        @Override
        public boolean isNameCompatible(String simpleName, Kind kind) {
            return kind == Kind.SOURCE && SourceVersion.isIdentifier(simpleName);
        }
    }
}
