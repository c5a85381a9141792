defaults:
  - override /scorer@_global_.scorer: ${default_scorer:${decoder},true}

_target_: arclab.learners.Neural
epochs: null # by default, as many as suit the network and the size of the treebank
average: true
loss: hamming # or no_punctuation
optimiser: adam # or momentum
rate: null # at its peak: by default 0.006, or 0.003 over a pretrained encoder
momentum: 0.9
weight_decay: 0.1
batch_words: 448
