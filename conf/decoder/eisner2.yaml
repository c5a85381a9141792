_target_: arclab.decoders.Eisner2
single_root: true
