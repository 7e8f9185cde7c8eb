"""The bytecode verifier (JVMS 4.9 and 4.10). The templates do not check their bytecode, and rely on it instead."""
