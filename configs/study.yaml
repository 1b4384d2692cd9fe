# Learning curves: how many samples does each regressor need? docs/study.md explains the output.
#   ./run study configs/study.yaml --set data.layers=mine.csv --out runs/study
seed: 0
space: ofa-mbv3 # for data.table

data:
  layers: # any source of layers, as in configs/layers.yaml
  table: # or architectures with labels, or both
  # labels: [latency_ms] # the default is every label that was measured

study:
  models: [xgboost, extra_trees, decision_tree, linear, knn, svr, mlp, archcast]
  features: costs # log labels with cost features; or raw, as in Sponner et al.'s study
  sizes: 25 # how many training sizes; or a list of them, such as [100, 1000]
  test: 0.2
  # workloads: [conv2d, dense]
