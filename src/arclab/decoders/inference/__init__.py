"""The algorithms that read a grammar: Viterbi, k best, inside-outside and sampling."""
