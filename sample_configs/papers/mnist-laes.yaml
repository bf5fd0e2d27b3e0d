# The gambler's loss paper, Table 2: LAES.
data: sample:mnist
corrupt: 0.5
model: cnn-mnist
loss: gambler
o: 9.9
warmup: 5
stop: aes
epochs: 200
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
