"""Our two networks, their losses, and the runs that train them."""
