defaults:
  - override /scorer@_global_.scorer: ${default_scorer:${decoder},true}

_target_: arclab.learners.Neural
epochs: null # by default, as many as suit the network and the size of the treebank
average: true
loss: hamming # or no_punctuation
optimiser: adam # or momentum
rate: 0.006 # at its peak; it then falls to 0 at the last step
momentum: 0.9
weight_decay: 0.1
batch_words: 448
