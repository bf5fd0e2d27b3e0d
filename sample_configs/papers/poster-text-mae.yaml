# The symmetric losses poster, Table 1, on bags of words. Pass the texts as DATA.
data: newsgroups
corrupt: 0.6
encoder: none
model: mlp
loss: mae
stop: none
epochs: 100
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
