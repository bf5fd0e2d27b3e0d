# The gambler's loss paper, Table 2: Forward correction (FC).
data: sample:mnist
corrupt: 0.5
model: cnn-mnist
method: forward
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
