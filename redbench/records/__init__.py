"""Strict parsing, digests, closed profiles, write-once files, and the calls to git."""
