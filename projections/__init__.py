"""The tables that the fold maintains, their migrations, and the queries over them."""
