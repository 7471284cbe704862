"""Searches, lookups, groups and diffs."""
