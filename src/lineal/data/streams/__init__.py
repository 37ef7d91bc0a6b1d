"""This package gives data that is too large to load (many files, one huge file or a Dask frame) part by part."""
