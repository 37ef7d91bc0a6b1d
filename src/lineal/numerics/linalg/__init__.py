"""These modules solve least-squares problems and build the matrices for them."""
