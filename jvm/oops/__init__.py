"""Python's views of the objects and metadata in guest memory, and the handles through which it holds objects."""
