"""Reference maps, tested through the objects that survive a collection."""

from templates.address_map import OLD_SPACES
from tests.support.bytecode import Label
from tests.support.classfile import ClassBuilder

ADDRESS_LIKE_LONG = OLD_SPACES[1].start + 8
SYSTEM_GC = "java/lang/System.gc:()V"

DEAD_LOCAL_SOURCE = """
    import java.lang.ref.WeakReference;

    class Main {
        public static void main(String[] args) {
            Object dead = new Object(), live = new Object();
            WeakReference<Object> toDead = new WeakReference<>(dead), toLive = new WeakReference<>(live);
            System.gc();
            System.out.println(toDead.refersTo(null));
            System.out.println(toLive.refersTo(live));
        }
    }
"""


def test_dead_local_is_not_a_root(toolchain):
    outcome = toolchain.hotplate("unicorn", "-cp", toolchain.compile_source(DEAD_LOCAL_SOURCE), "Main")
    assert outcome.stdout == "true\ntrue\n"


def emit_print_local(code, load, slot, descriptor):
    code.getstatic("java/lang/System.out:Ljava/io/PrintStream;").op(load, slot)
    code.invokevirtual(f"java/io/PrintStream.println:({descriptor})V")


def test_callers_of_a_subroutine_may_use_a_local_differently(toolchain, cpu, tmp_path):
    """Local 2 is a reference for one caller, and for the other a long that looks like an object's address.

    The subroutine recurses, so that frames of both kinds are at the same bci during one collection.
    """
    builder = ClassBuilder("Subroutines")
    code = builder.method("descend", "(I)V")
    odd, outer, inner, bottom = Label(), Label(), Label(), Label()
    code.iload_0().iconst_1().iand().ifne(odd)
    code.iload_0().invokestatic("java/lang/String.valueOf:(I)Ljava/lang/String;").astore_2().jsr(outer)
    emit_print_local(code, "aload", 2, "Ljava/lang/String;")
    code.return_()
    code.mark(odd).ldc2_w("J", ADDRESS_LIKE_LONG).lstore_1().jsr(outer)
    emit_print_local(code, "lload", 1, "J")
    code.return_()
    code.mark(outer).invokestatic(SYSTEM_GC).astore_3().jsr(inner).ret(3)
    code.mark(inner).astore(4).iload_0().ifeq(bottom)
    code.iload_0().iconst_1().isub().invokestatic("Subroutines.descend:(I)V")
    code.mark(bottom).invokestatic(SYSTEM_GC).ret(4)
    main = builder.method("main", "([Ljava/lang/String;)V")
    main.iconst_4().invokestatic("Subroutines.descend:(I)V").return_()
    builder.write(tmp_path)

    outcome = toolchain.assert_like_java(cpu, "-cp", tmp_path, "Subroutines")
    assert outcome.stdout.split() == ["0", str(ADDRESS_LIKE_LONG), "2", str(ADDRESS_LIKE_LONG), "4"]
