"""What the `posix` back end needs on macOS: its numbers and layouts, and the queries that POSIX lacks."""
