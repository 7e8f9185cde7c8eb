"""The host boundary: everything that the VM asks of the operating system.

`interface.Host` has one attribute per topic, and each topic's module declares its operations, values and constants.
`posix` is the portable back end, `linux` and `darwin` add to it, and `factory` selects one. The rules of the boundary:

- Arguments and results are immutable values. A parameter named `buffer` or `buffers` is memory that the call fills.
- Flags, error numbers and signal numbers are those of x86-64 Linux on every host, as the class library expects.
- A failure is an OSError.
- Descriptors 0 to 2 are the program's standard streams, which need not be those of the process.
- An operation that blocks and cannot be polled is named `start_...`, and returns a `tasks.Task`.

`jdk` and `cache` find the JDK and keep disposable files. They are plain modules outside `Host`, since a program's
behavior does not depend on their calls.
"""
