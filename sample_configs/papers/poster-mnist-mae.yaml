# The symmetric losses poster, Table 1. For class-conditional noise, add
# --corrupt 0.4 --kind map --map 7:1,2:7,5:6,6:5,3:8
data: sample:mnist
corrupt: 0.6
model: cnn-mnist
loss: mae
stop: none
epochs: 100
optimizer: adam
lr: 3e-4  # the poster gives none; at 1e-3 MAE can stick on one class
batch-size: 128
augment: false
average: false
