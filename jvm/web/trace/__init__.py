"""Recording every step of a program, for the trace page and for JSON. docs/trace-page.md has the format."""
