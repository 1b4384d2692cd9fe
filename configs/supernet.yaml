# Trains an OFA MobileNetV3 supernet on images, so that `measure accuracy` can score its subnets.
#   ./run train configs/supernet.yaml --set data.images=cifar100 --out runs/supernet
space: ofa-mbv3
seed: 0

data:
  images: null # class folders, or a folder whose `train` holds them

supernet:
  start: null # a supernet or an OFA checkpoint to fine-tune
  resolutions: [16, 24, 32, 40, 48] # one is drawn for each step
  subnets: 2 # sampled in each step, besides the largest, which teaches them
  train:
    steps: 5000
    batch: 96
    learning_rate: 0.004
