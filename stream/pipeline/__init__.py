"""The two halves of the analysis, joined."""
