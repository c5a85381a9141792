# The input comes split into sentences and words.
_target_: arclab.models.segmenter.Tokens
