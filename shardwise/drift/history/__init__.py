"""What a table's nights are usually like, and how tonight differs.

`summarizing` makes a `night`'s summary, and `store` keeps it. `judging` is a pure function of tonight and the nights
before. It compares each figure's `series` with a `forecast`. The other modules each compute one kind of figure.
"""
