"""The codelets other than bytecode templates: entries, exits and shared stubs."""
