# A small model-labelled English treebank that comes with arclab.
_target_: arclab.data.treebanks.Sample
train_fraction: 1.0
by_document: false # whether train_fraction takes whole documents
