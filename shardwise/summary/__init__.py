"""What the counts say of each feature: its summary, its role and the inferred schema."""
