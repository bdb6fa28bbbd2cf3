"""Ways to run Mnemolog. Not part of the installed package."""
