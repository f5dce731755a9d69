"""Measuring any command: protocol -> workloads -> samples -> record."""
