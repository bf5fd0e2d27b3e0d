# The gambler's loss paper, Appendix B: the schedule that switches to a low o in place of stopping.
data: sample:mnist
corrupt: 0.5
model: cnn-mnist
loss: gambler
o: 9.9
warmup: 5
stop: aes
then-o: 3.9
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
