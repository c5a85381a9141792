# A Universal Dependencies treebank, such as UD_English-EWT.
_target_: arclab.data.treebanks.UniversalDependencies
treebank: ???
root: null # a folder of UD_* folders; without one, the treebank is downloaded once
release: r2.16
url: https://github.com/UniversalDependencies
train_fraction: 1.0
by_document: false # whether train_fraction takes whole documents
