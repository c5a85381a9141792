_target_: arclab.learners.Crf
epochs: 10
average: true
loss: hamming # or no_punctuation
augment: 0.0 # the search adds this multiple of a tree's loss to its score
rate: 0.03 # of stochastic gradient ascent
