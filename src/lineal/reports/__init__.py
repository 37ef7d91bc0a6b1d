"""Tables of models and whole documents. The name is plural so that the package cannot hide the function `report`."""
