"""Detection of copied reviews, rating bursts and rating–text mismatches."""
