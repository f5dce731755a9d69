"""Ingestion: pipelines that store, chunk, embed and index documents."""
