"""The flags that select each combination of model 25's header layout and locking mode. java 25 takes them too."""

LIGHTWEIGHT = ("-XX:LockingMode=2",)
COMPACT = ("-XX:+UseCompactObjectHeaders",)
HEADER_FLAGS = {
    "monitors": ("-XX:LockingMode=0",),
    "legacy": ("-XX:LockingMode=1",),
    "lightweight": LIGHTWEIGHT,
    "table": ("-XX:+UnlockDiagnosticVMOptions", "-XX:+UseObjectMonitorTable"),
    "compact": COMPACT,
}
