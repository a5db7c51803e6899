"""Stage 2: small networks rescore the candidates, and the hopeless ones are dropped."""
