"""Word error rate, signal measures, tables and the report."""
