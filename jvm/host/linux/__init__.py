"""The Linux back end: subclasses of the `posix` topics, for what Linux does differently."""
