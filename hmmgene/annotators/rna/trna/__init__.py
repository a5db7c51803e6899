"""Genes that fold into a cloverleaf, or half of one: tRNA and tmRNA."""
