# The model gets a tagger, and needs only words.
_target_: arclab.training.PredictedTags
folds: 5 # for jackknifing
learner:
  _target_: arclab.learners.Mira
  epochs: 8
  average: false
