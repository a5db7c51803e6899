"""Evidence from RNA-seq and proteins, recognised by its content."""
