"""What all benchmarks share: daemons, clients, feeders and other routers."""
