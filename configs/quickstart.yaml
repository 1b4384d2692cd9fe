# The whole story on data that archcast measured: accuracy on any set of CIFAR-100's classes, latency on one CPU, and a
# score model to search with. datasets/README.md says how the data was made. docs/config.md lists every key.
space: ofa-mbv3
seed: 0
models: [predictor, score]

data:
  table: [../datasets/cifar100-accuracy.h5, ../datasets/cifar100-latency.csv]
  tasks: ../datasets/cifar100-features.h5

split:
  unseen_archs: true # a test row's task and architecture are both unseen

model:
  inducing: 56 # keeps the export small

train:
  batch: 128
  noise: 5 # also learns from noised nodes, to guide diffusion

score:
  train: {steps: 1000}
