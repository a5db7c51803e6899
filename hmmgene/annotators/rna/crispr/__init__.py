"""CRISPR arrays: copies of one short repeat, evenly parted by spacers that all differ."""
