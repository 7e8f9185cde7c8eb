"""The `hotplate` command."""
