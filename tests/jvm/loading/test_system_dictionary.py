"""Class loaders that re-enter themselves, or that claim the JDK's image as their source."""

from tests.support.classfile import ClassBuilder

SOURCE = """
    import java.io.InputStream;
    import java.net.*;
    import java.security.*;

    class Main {
        static class Reentrant extends ClassLoader {
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                return Class.forName(name, false, this);
            }
        }

        static class Parallel extends ClassLoader {
            static { registerAsParallelCapable(); }

            protected Class<?> findClass(String name) throws ClassNotFoundException {
                return Class.forName(name, false, this);
            }
        }

        static class FalseSourceLoader extends ClassLoader {
            Class<?> define(byte[] bytes) throws Exception {
                CodeSource source = new CodeSource(new URI("jrt:/java.base").toURL(), (CodeSigner[]) null);
                return defineClass(null, bytes, 0, bytes.length, new ProtectionDomain(source, null));
            }
        }

        public static void main(String[] args) throws Exception {
            for (ClassLoader loader : new ClassLoader[] {new Reentrant(), new Parallel()}) {
                try {
                    Class.forName("Requested", false, loader);
                } catch (Error e) {
                    System.out.println(e.getClass().getSimpleName());
                }
            }
            try (InputStream in = new java.io.FileInputStream(args[0])) {
                new FalseSourceLoader().define(in.readAllBytes()).getMethods();
            } catch (VerifyError e) {
                System.out.println("VerifyError");
            }
        }
    }
"""


def test_reentrant_loaders_fail_and_a_claimed_jrt_source_is_still_verified(toolchain, tmp_path):
    unverifiable = ClassBuilder("Unverifiable")
    unverifiable.method("m", "()V").iconst_0().athrow()
    classes = toolchain.compile_source(SOURCE)
    outcome = toolchain.assert_like_java("unicorn", "-cp", classes, "Main", unverifiable.write(tmp_path))
    assert outcome.stdout.split() == ["ClassCircularityError", "StackOverflowError", "VerifyError"]
