"""What a fit makes: specs, the members that are fitted from them, and their mixture."""
