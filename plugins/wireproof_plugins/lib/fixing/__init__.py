"""What a fixer is given, and what it gives back."""
