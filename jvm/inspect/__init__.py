"""Human-readable views of the VM."""
