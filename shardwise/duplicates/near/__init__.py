"""Finds pictures, texts and token lists that are nearly the same.

    batches → sketches ─────────────────────────┐
            → band entries → candidate pairs ───┴→ links → clusters

Each arrow but the last groups by bucket. `transforms.near_duplicates` wires the steps, and `serial` runs them in turn.
"""
