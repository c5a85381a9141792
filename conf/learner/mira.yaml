_target_: arclab.learners.Mira
epochs: 10
average: true
loss: hamming # or no_punctuation
augment: 1.0 # the search adds this multiple of a tree's loss to its score
k: 1 # the rival trees in each update
max_step: 1.0 # C, the bound on a step size
