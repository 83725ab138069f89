"""What each kind of benchmark does, and how it proves that it did it."""
