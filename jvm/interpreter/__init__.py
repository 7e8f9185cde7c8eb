"""The Python side of the interpreter: calls into Java, calls out of generated code, and natives."""
