# Ours. It tunes nothing, because 40 patients cannot choose between settings. It does not resample, which would
# distort its probabilities.
#
# `train` calibrates every recipe but the nomogram, where the papers use raw probabilities, because a report shows
# them as risks. `compare` does not, since that would hide what balancing does.
description: >-
  A ridge regression picks 60 image features. A logistic model with bent lines, an elastic net and extra trees learn
  from those and the clinical features, and their average is calibrated.
protocol: standard
families: [radiomics, clinical]
steps:
  - scale: {method: normal}
  - ridge: {keep: 60}  # one choice for all three, since grading computes only what is kept
classifiers:
  - bent_logistic: {c: 25}
  - logistic: {c: 0.2, l1_share: 0.5}
  - extra_trees: {trees: 50, min_leaf: 2}
evaluation: {learning_curve: true}
