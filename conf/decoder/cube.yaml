_target_: arclab.decoders.Cube
single_root: true
beam: 4 # partial trees kept for each item
