"""The network that tells a visible mouth from a covered one."""
