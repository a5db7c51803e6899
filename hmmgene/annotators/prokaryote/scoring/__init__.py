"""Stage 2: score the candidates under a generative model, and weigh them against each other."""
