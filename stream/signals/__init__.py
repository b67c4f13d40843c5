"""From landmarks to named signals."""
