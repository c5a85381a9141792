"""One module for each command, with `add_arguments(parser)` and `main(args)`.

The first line of a module's docstring is its help. Slow imports go inside `main`.
"""
