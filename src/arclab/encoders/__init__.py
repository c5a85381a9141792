"""Encoders: each turns the words of a sentence into one vector a word."""
