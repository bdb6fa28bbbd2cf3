"""Event types, their encoding and sealing, the vault, and the two logs."""
