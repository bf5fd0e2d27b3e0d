# For the data that corrupt.yaml writes. The truth only scores the audit.
data: demo/noisy.npz
truth: demo/noisy.truth.csv
out: demo/noisy-audit
