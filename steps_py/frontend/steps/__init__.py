"""The built-in steps: a module or a folder for each method."""
