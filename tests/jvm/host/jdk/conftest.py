"""The fixtures for a machine with fake JDKs."""

from tests.support.fake_jdks import machine, make_jdk  # noqa: F401
