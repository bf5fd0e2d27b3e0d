# The gambler's loss with a warm-up and AES, on the data that corrupt.yaml writes. eps is the CLEAN rate.
data: demo/noisy.npz
loss: gambler
o: 9.9
eps: 0.6
warmup: 5
stop: aes
optimizer: adam
lr: 1e-3
truth: demo/noisy.truth.csv
out: demo/noisy-run
