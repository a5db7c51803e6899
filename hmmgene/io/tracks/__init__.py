"""Reading measured tracks: bedGraph, methylation counts and bigWig."""
