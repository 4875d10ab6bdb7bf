"""The codebook, the records that agents exchange, and the weighing of signals."""
