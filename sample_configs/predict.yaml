# For the run that train.yaml writes: answer the surest nine tenths of the test split.
run: demo/noisy-run
data: demo/noisy.npz
coverage: 0.9
out: demo/predictions.csv
