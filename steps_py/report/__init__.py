"""The results as tables: on the terminal, in Markdown and in report.html."""
