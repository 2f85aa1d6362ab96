"""Where the errors of gss come from, and the training of its post-filter."""
