# The gambler's loss paper, Table 6: only the clean rows, which under symmetric noise are a random
# 60,000 x (1 - r) of them. This is r = 0.5.
data: sample:mnist
sample: 30000
model: cnn-mnist
loss: ce
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
