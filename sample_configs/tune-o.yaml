# For the data that corrupt.yaml writes.
data: demo/noisy.npz
start: 9.9
tolerance: 0.25
