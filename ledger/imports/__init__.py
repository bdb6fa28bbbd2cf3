"""Writing imported records once, and following what becomes of them."""
