"""What a user can ask for, its limits, and how the answer is worded."""
