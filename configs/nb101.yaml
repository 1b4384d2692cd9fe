# Accuracy of cells whose edges vary, here NAS-Bench-101's. docs/spaces.md shows how a table writes them.
#   ./run train configs/nb101.yaml --set data.table=cells.csv
space: nb101 # or your own: {kind: cell, operations: [conv, pool], max_nodes: 7, max_edges: 9}
seed: 0

data:
  table: $ARCHCAST_DATA/nb101/nb101.csv
  labels: [accuracy]

split:
  test: 0.2

model:
  inducing: 512
