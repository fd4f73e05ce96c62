"""The Python API, which the command line calls too: files or DataFrames in, results out.

Wherever a table is asked for, give a path, a list of paths, a pandas DataFrame, or
``demo:NAME``, ``catalog:NAME`` or ``saved:NAME``. Problems raise ``EwomError``.
"""
