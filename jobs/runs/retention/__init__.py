"""How long runs and deliveries are kept: the stored windows, the dates that follow, and changing them."""
