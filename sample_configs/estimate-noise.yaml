# A gate, for the data that corrupt.yaml writes: exit 1 unless the whole interval is at or below 50%.
data: demo/noisy.npz
max-noise: 0.5
