"""What the system tests share: real inferd processes, a client for them, and models to serve."""
