defaults:
  - override /scorer@_global_.scorer: ${default_scorer:${decoder},${encoder}}

_target_: arclab.learners.Crf
epochs: null # by default 10, or as many as suit a network
average: true
recency: 0 # in the average, step t counts about as t to this power
loss: hamming # or no_punctuation
augment: 0.0 # the search adds this multiple of a tree's loss to its score
rate: null # by default 0.03 for stochastic gradient ascent, or that of `neural` for a network
