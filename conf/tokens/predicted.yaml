# The model gets a segmenter, reads raw text, and is scored from raw text.
_target_: arclab.models.segmenter.PredictedTokens
penalty: 0.3 # L2 regularisation
