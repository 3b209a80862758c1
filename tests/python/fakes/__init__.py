"""Servers on loopback that stand in for the cloud. They need only Python's standard library, and MinIO its program."""
