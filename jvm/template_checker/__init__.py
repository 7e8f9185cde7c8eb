"""Custom templates: loading them, comparing them with the built-in ones, and supervising a VM that runs them."""
