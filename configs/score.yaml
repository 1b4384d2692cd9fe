# Trains a diffusion score model over architectures, for `generate` and `search`.
#   ./run train configs/score.yaml --out runs/score
#   ./run generate runs/score -n 1000 -o samples.csv
space: ofa-mbv3
seed: 0
models: [score]

data:
  table: null # architectures to learn the distribution of; with none, samples of the space

score:
  sde: {kind: ve, sigma_min: 0.25, sigma_max: 6} # or {kind: vp, beta_min: 0.1, beta_max: 20}
  encoder: {layers: 3, width: 32, heads: 4, feedforward: 64}
  train: {steps: 3000, batch: 256}

# DiffusionNAG's sizes:
#   sde: {kind: ve, sigma_min: 0.1, sigma_max: 1}
#   encoder: {layers: 12, width: 64, heads: 8, feedforward: 128, dropout: 0.1}
#   head: {joined: true, layers: 2, width: 1536}
