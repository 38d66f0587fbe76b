"""What a table's nights are usually like, and how tonight differs.

`summarizing` makes a `night`'s summary, and `store` keeps it. `judging` is a pure function of tonight and the nights
before. It holds each figure's `series` to a `forecast`, and the other modules each make one kind of figure.
"""
