"""Reading sequences and annotations; writing results and models."""
