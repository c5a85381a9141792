# A small model-labelled English treebank that comes with arclab.
_target_: arclab.data.treebanks.Sample
test: null # files to score on; by default, its own test set
train_fraction: 1.0
by_document: false # whether train_fraction takes whole documents
folds: null # for cross-validation
fold: null # the one that is the test set, from 1
max_overlap: 0.1 # the greatest share of the words of dev or test that may be in training too
