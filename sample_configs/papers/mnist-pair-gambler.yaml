# The gambler's loss paper, Table 5: pair noise, trained to convergence.
data: sample:mnist
corrupt: 0.45
model: cnn-mnist
kind: pairflip
loss: gambler
o: 2
warmup: 5
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
