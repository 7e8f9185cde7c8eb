"""Garbage collection: the roots, and one subpackage for each collector."""
