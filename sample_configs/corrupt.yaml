# noisecli corrupt --config sample_configs/corrupt.yaml
data: sample:digits
rate: 0.4
kind: symmetric
seed: 0
out: demo/noisy.npz
