"""Data too large to load: many files, one huge file, or a Dask frame, as a source of parts."""
