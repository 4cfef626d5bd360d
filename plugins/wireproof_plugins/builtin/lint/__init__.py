"""`wireproof lint`: what makes one contract wrong or uncheckable."""
