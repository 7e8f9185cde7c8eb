"""The library's native methods, in one module per Java package. See jvm/jdk/native_registry.py."""
