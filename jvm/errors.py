"""The errors that end a VM or a command. Java code cannot catch them."""


class LaunchError(Exception):
    """A problem that the user can fix. The message is one line that names the cause and the remedy."""


class UnrecognizedOptionError(LaunchError):
    """An unknown or unsupported VM option. -XX:+IgnoreUnrecognizedVMOptions suppresses this error."""


class SourceError(LaunchError):
    """A source file cannot be launched. `diagnostics` is javac's output."""

    def __init__(self, problem: str, diagnostics: str = "") -> None:
        super().__init__(f"{problem}\n{diagnostics}".rstrip())
        self.launcher_output = f"{diagnostics}error: {problem}"  # as `java` prints it


class VmExit(BaseException):
    """The program has ended, or has halted the VM."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class VmFault(Exception):
    """The VM cannot continue. The message reports the cause and the location."""


class InvalidMetadataError(KeyError):
    """No Klass or Method is at an address that guest memory holds, as when Unsafe has overwritten a header."""

    def __init__(self, address: int) -> None:
        super().__init__(address)
        self.address = address
