"""Faults, load, soak and latency of the service, all on loopback. The tests run short forms of them."""
