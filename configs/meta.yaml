# Accuracy on any task, from accuracies on many tasks and image features of their classes. docs/tasks.md walks through it.
#   ./run train configs/meta.yaml --set data.table=mine.csv --set data.tasks=classes.h5
space: ofa-mbv3 # docs/spaces.md has the others
seed: 0

data:
  table: # arch, accuracy, and task or classes
  tasks: # feature files from `data embed`, or DiffusionNAG's bylabel.pt
  labels: [accuracy]

split:
  by: auto # whole tasks if there are ten or more. `class` holds out whole classes
  test: 0.2

train:
  batch: 128
  samples: 8 # images drawn from each class in each step
  noise: 0 # 5 trains on noised nodes too, so that the predictor can guide diffusion
