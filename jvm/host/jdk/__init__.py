"""Finding, installing and reading the JDK whose class library the VM runs."""
