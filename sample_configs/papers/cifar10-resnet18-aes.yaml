# The gambler's loss paper, Figure 5: AES with ResNet-18.
data: sample:cifar10
corrupt: 0.5
model: resnet18
loss: gambler
o: 9.9
warmup: 0
stop: aes
epochs: 200
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
