"""Trials on a Dask cluster: station.py lives on each worker, and the rest on the coordinator."""
