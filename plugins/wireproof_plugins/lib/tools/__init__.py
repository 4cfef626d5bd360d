"""What agent tools share: how they are declared and called, what they may read, and how much they say."""
