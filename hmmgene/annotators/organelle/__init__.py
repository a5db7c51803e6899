"""Mitochondria and plastids: recognised, and given their genetic code, by their proteins."""
