"""Takes in memory from files and other stores: readers yield entries, and one pipeline writes them."""
