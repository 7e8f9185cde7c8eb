"""From a loaded class to a usable one: rewriting, method tables, resolution and initialization."""
