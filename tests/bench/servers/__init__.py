"""What runs inside the peers' environments. It imports nothing from the rest of the benchmark."""
