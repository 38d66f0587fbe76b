"""report.html: one bounded file that needs no network. docs/report.md describes it for users."""
