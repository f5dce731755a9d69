"""Agents at work in a git repository: reviewing a change, or doing a job that a command checks."""
