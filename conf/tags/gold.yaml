_target_: arclab.training.Tags
