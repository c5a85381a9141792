# Your own CoNLL-U files.
_target_: arclab.data.treebanks.Files
train: ???
dev: null # without one, every tenth training sentence is held out
test: null
train_fraction: 1.0
by_document: false # whether train_fraction takes whole documents
