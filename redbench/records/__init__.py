"""Strict parsing, digests, closed profiles and write-once files."""
