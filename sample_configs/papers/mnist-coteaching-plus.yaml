# The gambler's loss paper, Table 2: Co-teaching+ (CT+).
data: sample:mnist
corrupt: 0.5
model: cnn-mnist
method: coteaching-plus
stop: none
epochs: 200
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
