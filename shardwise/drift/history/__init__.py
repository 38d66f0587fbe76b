"""The nights of a table: `night` is one's summary, `store` keeps them, and `judging` makes them a reference."""
