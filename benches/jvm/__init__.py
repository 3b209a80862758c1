"""The benchmarks of the hosts that run in a JVM."""
