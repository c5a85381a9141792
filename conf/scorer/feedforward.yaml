_target_: arclab.scorers.FeedForward
