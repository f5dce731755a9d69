"""Suites, manifests and the ledger of what was frozen and observed."""
