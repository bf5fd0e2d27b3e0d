# The gambler's loss paper, Tables 1 and 7: VES.
# Pass the reviews as DATA, and the word vectors as --glove.
data: imdb
corrupt: 0.2
model: lstm
glove: glove.6B.300d.txt
loss: gambler
o: 1.9
warmup: 0
stop: ves
epochs: 200
optimizer: adam
lr: 1e-3
batch-size: 128
augment: false
average: false
