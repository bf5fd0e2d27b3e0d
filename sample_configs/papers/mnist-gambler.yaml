# The gambler's loss paper, Table 1: the gambler's loss at a tuned o, trained to convergence.
data: sample:mnist
corrupt: 0.5
model: cnn-mnist
loss: gambler
o: auto
warmup: 0
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
