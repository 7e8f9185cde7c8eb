"""The runtime: loading, linking and running Java classes."""
