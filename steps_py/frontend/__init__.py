"""Front ends: chains of enhancement steps, run block by block through a cache."""
