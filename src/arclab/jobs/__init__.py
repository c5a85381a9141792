"""`arclab run`: from a Hydra config to a trained, scored and recorded parser."""
