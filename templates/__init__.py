"""The generated code, and the contract between it and the runtime."""
