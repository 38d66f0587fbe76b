"""The plan, and all that is counted, merged and stored.

Every merge is associative and commutative, and never raises.
"""
