"""Records that are the same: within a split, between splits and between two datasets."""
