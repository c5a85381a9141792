# The model predicts UPOS, XPOS, FEATS and lemmas, and needs only words.
_target_: arclab.training.AllTags
folds: 5 # for jackknifing
learner:
  _target_: arclab.learners.Mira
  epochs: 6
