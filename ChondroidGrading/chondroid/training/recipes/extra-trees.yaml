# Departures from the paper:
# - Its ICC is over the whole cohort. Here it is over each split's training patients, so nothing is selected on tested ones.
# - It eliminates in 10 folds, and tries 100 draws of 100 to 1,000 trees. Leave-one-out repeats all that for every
#   patient, so the settings below are smaller. Raise them in a copy.
# - Leave-one-out here also drops one patient of each other class. Otherwise the tested class is always the short
#   one, and the pooled AUC is biased low.
# - Its normalising to "a mean of 300" is read as voxelArrayShift, since PyRadiomics has no other such setting.
#
# Its Tables 1 to 4 and Figures 2 and 3 are on the page of `reliability --protocol reproducibility-margins`. Its Table 5
# is `compare`'s comparison_1, without the number of features left after each step.
description: >-
  Gitto et al., cartilage tumours: features that readers agree on, recursive elimination, SMOTE, and extra trees
  tuned by random search.
protocol: reproducibility
families: [radiomics]
steps:
  - icc: {at_least: 0.75}
  - scale
  - rfe: {folds: 5}
  - balance: {method: smote}
classifiers:
  - extra_trees:
      trees: [100, 150, 200]
      criterion: [gini, entropy]
      depth: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      row_share: [null, 0.5, 0.75, 1.0]
tuning: {folds: 3, score: accuracy, draws: 15}
evaluation: {scheme: leave_one_out}
compare_with_protocol: reproducibility-margins
compare:
  - title: Sequences in 3D and 2D
    rows: sequences
    columns:
      3D: {regions: [lesion]}
      2D: {regions: [slice]}
