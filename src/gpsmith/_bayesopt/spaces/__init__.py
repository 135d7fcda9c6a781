"""What may be tried: variables, their conditions, and linear constraints."""
