"""The kernel's table."""
