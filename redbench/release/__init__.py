"""Audit and claim: they read everything and write nothing but a claim."""
