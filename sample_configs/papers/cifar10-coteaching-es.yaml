# The gambler's loss paper, Table 2: Co-teaching, stopped on training accuracy.
data: sample:cifar10
corrupt: 0.5
model: cnn-cifar
method: coteaching
stop: accuracy
epochs: 200
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
