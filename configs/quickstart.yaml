# Latency of OFA MobileNetV3 subnets, learned from timings that archcast took of one CPU under two settings.
# datasets/README.md says how they were measured. docs/config.md lists every key.
space: ofa-mbv3
seed: 0

data:
  table: ../datasets/ofa-mbv3-cpu-latency.csv

split:
  test: 0.2 # of the architectures, with all their rows
