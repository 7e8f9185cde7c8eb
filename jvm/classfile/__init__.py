"""Parse and check class files, independently of a VM."""
