"""Two binaries in turns."""
