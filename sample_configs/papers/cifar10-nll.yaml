# The gambler's loss paper, Table 2: cross-entropy, trained to convergence.
data: sample:cifar10
corrupt: 0.5
model: cnn-cifar
loss: ce
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
