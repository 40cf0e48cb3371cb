"""From a tape of ops to a list of kernels, each one nest of loops."""
