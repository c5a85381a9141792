_target_: arclab.decoders.Eisner2g
single_root: true
