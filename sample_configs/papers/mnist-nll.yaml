# The gambler's loss paper, Table 1: cross-entropy, trained to convergence.
data: sample:mnist
corrupt: 0.5
model: cnn-mnist
loss: ce
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
