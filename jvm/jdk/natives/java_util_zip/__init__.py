"""The natives of java.util.zip."""

from jvm.jdk.natives.java_util_zip import checksums, compression

__all__ = ["checksums", "compression"]
