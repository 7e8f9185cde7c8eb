"""Java exceptions as Python raises them.

`raise NoSuchFieldError(name)` only describes an exception. The Java object is created if it reaches Java code.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jvm.oops.handles import Handle


class JavaError(Exception):
    """A Java exception, described by its class, message and cause."""

    class_name = "java/lang/Throwable"

    def __init__(self, message: str | None = None, cause: JavaError | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.cause = cause

    def __str__(self) -> str:
        name = self.class_name.replace("/", ".")
        return name if self.message is None else f"{name}: {self.message}"

    def copy(self) -> JavaError:
        """Return an equal description that refers to no Java object or Python frame, so that it can be stored."""
        return get_throwable_type(self.class_name)(self.message, self.cause and self.cause.copy())


class Thrown(JavaError):
    """An exception that exists in the Java heap."""

    def __init__(self, oop: Handle) -> None:
        message = oop["detailMessage"]
        super().__init__(message and oop.universe.strings.read_string(message))
        self.oop = oop
        self.class_name = oop.klass.name

    def copy(self) -> JavaError:
        # Only the library's classes can be found again by name.
        class_name = next(
            klass.name for klass in self.oop.klass.iterate_superclasses() if klass.loader.is_boot
        )
        copy = get_throwable_type(class_name)(self.message)
        cause = self.oop["cause"]
        if cause and cause != self.oop and cause.klass.loader.is_boot:
            copy.cause = get_throwable_type(cause.klass.name)(Thrown(cause).message)
        return copy


_TYPES_BY_CLASS_NAME: dict[str, type[JavaError]] = {}


def get_throwable_type(class_name: str) -> type[JavaError]:
    """Return the Python exception class that represents the library's class `class_name`."""
    if class_name not in _TYPES_BY_CLASS_NAME:
        _TYPES_BY_CLASS_NAME[class_name] = type(
            class_name.rpartition("/")[2], (JavaError,), {"class_name": class_name}
        )
    return _TYPES_BY_CLASS_NAME[class_name]


AbstractMethodError = get_throwable_type("java/lang/AbstractMethodError")
ArithmeticException = get_throwable_type("java/lang/ArithmeticException")
ArrayIndexOutOfBoundsException = get_throwable_type("java/lang/ArrayIndexOutOfBoundsException")
ArrayStoreException = get_throwable_type("java/lang/ArrayStoreException")
BootstrapMethodError = get_throwable_type("java/lang/BootstrapMethodError")
ClassCastException = get_throwable_type("java/lang/ClassCastException")
ClassCircularityError = get_throwable_type("java/lang/ClassCircularityError")
ClassFormatError = get_throwable_type("java/lang/ClassFormatError")
ClassNotFoundException = get_throwable_type("java/lang/ClassNotFoundException")
CloneNotSupportedException = get_throwable_type("java/lang/CloneNotSupportedException")
ExceptionInInitializerError = get_throwable_type("java/lang/ExceptionInInitializerError")
IllegalAccessError = get_throwable_type("java/lang/IllegalAccessError")
IllegalArgumentException = get_throwable_type("java/lang/IllegalArgumentException")
IllegalMonitorStateException = get_throwable_type("java/lang/IllegalMonitorStateException")
IllegalStateException = get_throwable_type("java/lang/IllegalStateException")
IllegalThreadStateException = get_throwable_type("java/lang/IllegalThreadStateException")
IncompatibleClassChangeError = get_throwable_type("java/lang/IncompatibleClassChangeError")
IndexOutOfBoundsException = get_throwable_type("java/lang/IndexOutOfBoundsException")
InstantiationError = get_throwable_type("java/lang/InstantiationError")
InstantiationException = get_throwable_type("java/lang/InstantiationException")
InternalError = get_throwable_type("java/lang/InternalError")
InterruptedException = get_throwable_type("java/lang/InterruptedException")
LinkageError = get_throwable_type("java/lang/LinkageError")
NegativeArraySizeException = get_throwable_type("java/lang/NegativeArraySizeException")
NoClassDefFoundError = get_throwable_type("java/lang/NoClassDefFoundError")
NoSuchFieldError = get_throwable_type("java/lang/NoSuchFieldError")
NoSuchMethodError = get_throwable_type("java/lang/NoSuchMethodError")
NullPointerException = get_throwable_type("java/lang/NullPointerException")
OutOfMemoryError = get_throwable_type("java/lang/OutOfMemoryError")
SecurityException = get_throwable_type("java/lang/SecurityException")
StackOverflowError = get_throwable_type("java/lang/StackOverflowError")
UnsatisfiedLinkError = get_throwable_type("java/lang/UnsatisfiedLinkError")
UnsupportedClassVersionError = get_throwable_type("java/lang/UnsupportedClassVersionError")
UnsupportedOperationException = get_throwable_type("java/lang/UnsupportedOperationException")
VerifyError = get_throwable_type("java/lang/VerifyError")
InvocationTargetException = get_throwable_type("java/lang/reflect/InvocationTargetException")
FileNotFoundException = get_throwable_type("java/io/FileNotFoundException")
IOException = get_throwable_type("java/io/IOException")

UNSAFE_ACCESS_FAULT = "a fault occurred in an unsafe memory access operation"
