# A space of named columns, here Accel-NASBench's. `./run init trials.csv` writes such a config for your own table.
space:
  kind: columns
  variables: # each block's expansion, kernel, number of layers, and whether it has squeeze-excite
    block0_e: [1, 4, 6]
    block0_k: [3, 5]
    block0_l: [1, 2, 3]
    block0_se: [0, 1]
    block1_e: [1, 4, 6]
    block1_k: [3, 5]
    block1_l: [1, 2, 3]
    block1_se: [0, 1]
    block2_e: [1, 4, 6]
    block2_k: [3, 5]
    block2_l: [1, 2, 3]
    block2_se: [0, 1]
    block3_e: [1, 4, 6]
    block3_k: [3, 5]
    block3_l: [1, 2, 3]
    block3_se: [0, 1]
    block4_e: [1, 4, 6]
    block4_k: [3, 5]
    block4_l: [1, 2, 3]
    block4_se: [0, 1]
    block5_e: [1, 4, 6]
    block5_k: [3, 5]
    block5_l: [1, 2, 3, 4]
    block5_se: [0, 1]
    block6_e: [1, 4, 6]
    block6_k: [3, 5]
    block6_l: [1, 2, 3]
    block6_se: [0, 1]
seed: 0

data:
  table: $ARCHCAST_DATA/accel-nasbench/accel_nasbench.csv # datasets/README.md says how to make it
  columns: {accuracy: val_top1}
  labels: [accuracy]

split:
  test: 0.2
