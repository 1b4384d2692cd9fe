# Accuracy, from a table with the columns arch and accuracy. docs/config.md lists every key.
#   ./run train configs/accuracy.yaml --set data.table=mine.csv
space: ofa-mbv3 # docs/spaces.md has the others
seed: 0

data:
  table: $ARCHCAST_DATA/dynast # a file, a folder or a list; this one is DyNAS-T's ImageNet results
  labels: [accuracy]
  # columns: {arch: Model, accuracy: Top-1} # if your headers are others

split:
  test: 0.2 # of the architectures. A split column in the table takes its place

model:
  inducing: 512 # more are a little better from about 1,000 labels, for a larger and slower export
