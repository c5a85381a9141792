# A Universal Dependencies treebank, such as UD_English-EWT, or a list of them.
_target_: arclab.data.treebanks.UniversalDependencies
treebank: ???
test: null # UD treebanks or files to score on; by default, each treebank's own test set
root: null # a folder of UD_* folders; without one, the treebank is downloaded once
release: r2.16
url: https://github.com/UniversalDependencies
weights: null # how often an epoch holds each treebank, such as [1,3]
treebank_feature: false # whether the model sees which treebank a sentence is from
train_fraction: 1.0
by_document: false # whether train_fraction takes whole documents
folds: null # for cross-validation
fold: null # the one that is the test set, from 1
max_overlap: 0.1 # the greatest share of the words of dev or test that may be in training too
