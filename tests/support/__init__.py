"""Shared test helpers: running Java on both VMs, and building class files."""
