"""The harness for the cases: a main method that runs each several times, and methods that print values."""

from contextlib import contextmanager

from tests.support.bytecode import Label
from tests.support.classfile import STATIC, ClassBuilder
from tests.templates.all_opcodes.values import DESCRIPTORS, OBJECT

# A pair of bytecodes is fused on its second run and executes so on the third. Three iloads take one more.
RUN_COUNT = 4

_BUILDER = "java/lang/StringBuilder"
_LINE = f"Show.line:L{_BUILDER};"


def show(code, prefixes):
    """Pop values and add them to the current line. `prefixes` gives their types, from the bottom up."""
    for prefix in reversed(prefixes):
        code.invokestatic(f"Show.value:({DESCRIPTORS[prefix]})V")
    return code


def show_class(code):
    """Pop an object and show the name of its class."""
    code.invokevirtual("java/lang/Object.getClass:()Ljava/lang/Class;")
    return show(code.invokevirtual("java/lang/Class.getName:()Ljava/lang/String;"), "a")


def construct(code, class_name):
    return code.new(class_name).dup().invokespecial(f"{class_name}.<init>:()V")


@contextmanager
def expect_exception(code, exception):
    """Show the class of the java.lang `exception` that the block throws.

    If it throws another exception or none, the program fails, so that a broken case cannot pass unnoticed.
    """
    start, end, handler = Label(), Label(), Label()
    code.mark(start)
    yield
    construct(code.mark(end), "java/lang/AssertionError").athrow()
    show_class(code.mark(handler)).catch(start, end, handler, f"java/lang/{exception}")


class Program:
    def __init__(self, main_class, loop_iteration_count):
        self.loop_iteration_count = loop_iteration_count
        self.classes = [_build_show_class()]
        self.titles = []
        self.main_class = self.add_class(main_class)
        self._main = self.main_class.method("main", "([Ljava/lang/String;)V")

    def add_class(self, name, **options):
        self.classes.append(ClassBuilder(name, **options))
        return self.classes[-1]

    @contextmanager
    def case(self, owner, title, **limits):
        """Write a case as a static method of `owner`. Each run prints the title and all that it shows."""
        name = f"case{len(self.titles)}"
        self.titles.append(title)
        code = owner.method(name, "()V", **limits)
        yield code
        code.return_()
        for _ in range(RUN_COUNT):
            show(self._main.ldc_w("String", f"{title}:"), "a")
            self._main.invokestatic(f"{owner.name}.{name}:()V").invokestatic("Show.endLine:()V")

    def finish(self):
        self._main.return_()
        return self

    def write(self, directory):
        for builder in self.classes:
            builder.write(directory)
        return self.main_class.name


def _build_show_class():
    owner = ClassBuilder("Show")
    owner.field("line", f"L{_BUILDER};", STATIC)
    construct(owner.method("<clinit>", "()V", STATIC), _BUILDER).putstatic(_LINE).return_()

    # Floating-point values are shown as bits, through the methods that make all NaNs one.
    as_bits = {
        "f": ("java/lang/Float.floatToIntBits:(F)I", "I"),
        "d": ("java/lang/Double.doubleToLongBits:(D)J", "J"),
    }
    for prefix, descriptor in DESCRIPTORS.items():
        code = owner.method("value", f"({descriptor})V").getstatic(_LINE).op(f"{prefix}load_0")
        if prefix in as_bits:
            conversion, descriptor = as_bits[prefix]
            code.invokestatic(conversion)
        code.invokevirtual(f"{_BUILDER}.append:({descriptor})L{_BUILDER};")
        code.bipush(ord(" ")).invokevirtual(f"{_BUILDER}.append:(C)L{_BUILDER};").pop().return_()

    code = owner.method("endLine", "()V").getstatic("java/lang/System.out:Ljava/io/PrintStream;")
    code.getstatic(_LINE).invokevirtual(f"java/io/PrintStream.println:({OBJECT})V")
    code.getstatic(_LINE).iconst_0().invokevirtual(f"{_BUILDER}.setLength:(I)V").return_()
    return owner
