"""Stalled clients, restarts and long runs."""
