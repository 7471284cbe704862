"""Generators of tables and updates."""
