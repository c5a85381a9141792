# Your own CoNLL-U files: one, or a list, for each split.
_target_: arclab.data.treebanks.Files
train: ???
dev: null # without one, every tenth training sentence is held out
test: null # UD treebanks may be named too
root: null # a folder of UD_* folders for those; without one, they are downloaded once
weights: null # how often an epoch holds each treebank, such as [1,3]
treebank_feature: false # whether the model sees which treebank a sentence is from
train_fraction: 1.0
by_document: false # whether train_fraction takes whole documents
folds: null # for cross-validation
fold: null # the one that is the test set, from 1
max_overlap: 0.1 # the greatest share of the words of dev or test that may be in training too
