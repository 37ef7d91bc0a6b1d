"""These modules compute sampling distributions, exactly or by resampling."""
