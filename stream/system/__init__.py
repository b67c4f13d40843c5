"""Files, threads and processes."""
