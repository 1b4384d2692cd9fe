# Latency, power and memory of any CNN, from measurements of layers, blocks and whole networks. Any one kind is enough.
# docs/profiling.md walks through it.
#   ./run train configs/layers.yaml --set data.layers=layers.csv --set data.networks=networks.csv
seed: 0
# space: ofa-mbv3 # for architectures. The default is the one that the data names, else ofa-mbv3

data:
  # Layer tables, stores, TVM profile folders, OFA lookup tables, phone GPU tables or kernel logs; one or a list.
  layers: ../datasets/ofa-mbv3-cpu-layers.csv
  networks: # network, hardware and latency_ms, for networks that the layer tables list
  table: # arch, hardware and latency_ms, for architectures of the space
  batch: 1 # at which architectures are costed; or for each hardware, as {server: 64}

model:
  latency: layers # even if there is only data.table

split:
  by: auto # whole networks if there are any, else distinct layers; or a column, such as family
  test: 0.2
  valid: 0.1
