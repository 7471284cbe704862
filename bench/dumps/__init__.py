"""Whole tables, through HTTP and the vty socket."""
